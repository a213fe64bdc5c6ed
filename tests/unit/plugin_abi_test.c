/* Compiles plugin.h as C, and pins the layout that built plugins rely on. Append only. */

#include <openvino_like/plugin.h>

#define PIN(type, field, offset) _Static_assert(offsetof(type, field) == (offset), #type "." #field)

PIN(ovl_message, capacity, 8);

PIN(ovl_operand, offset, 8);
PIN(ovl_operand, strides, 16);
PIN(ovl_operand, type, 24);
PIN(ovl_operand, memory, 26);
PIN(ovl_operand, device, 28);

PIN(ovl_op, kind, 4);
PIN(ovl_copy_op, transform, 8);
PIN(ovl_copy_op, rank, 12);
PIN(ovl_copy_op, source_axis, 14);
PIN(ovl_copy_op, extents, 16);
PIN(ovl_copy_op, dst, 24);
PIN(ovl_copy_op, src, 56);
PIN(ovl_copy_op, a, 88);
PIN(ovl_copy_op, b, 120);

PIN(ovl_fault, kind, 4);
PIN(ovl_fault, position, 8);
PIN(ovl_fault, value, 16);
PIN(ovl_fault, lowest, 24);
PIN(ovl_fault, highest, 32);
PIN(ovl_fault, tag, 40);

PIN(ovl_index_op, row, 8);
PIN(ovl_index_op, dst_step, 160);
PIN(ovl_index_op, src_step, 168);
PIN(ovl_index_op, count, 176);
PIN(ovl_index_op, limit, 184);
PIN(ovl_index_op, indices, 192);
PIN(ovl_index_op, fault, 224);
PIN(ovl_index_op, fault_tag, 232);

PIN(ovl_reduce_op, reduction, 8);
PIN(ovl_reduce_op, segments, 16);
PIN(ovl_reduce_op, rows, 24);
PIN(ovl_reduce_op, width, 32);
PIN(ovl_reduce_op, dst, 40);
PIN(ovl_reduce_op, src, 72);
PIN(ovl_reduce_op, splits, 104);
PIN(ovl_reduce_op, fault, 136);
PIN(ovl_reduce_op, fault_tag, 144);

PIN(ovl_compare_op, equal_nan, 8);
PIN(ovl_compare_op, relative, 16);
PIN(ovl_compare_op, absolute, 24);
PIN(ovl_compare_op, count, 32);
PIN(ovl_compare_op, differs, 40);
PIN(ovl_compare_op, actual, 72);
PIN(ovl_compare_op, expected, 104);

PIN(ovl_context, max_threads, 4);
PIN(ovl_context, stream, 8);
PIN(ovl_context, parallel_for, 16);
PIN(ovl_context, parallel_for_state, 24);
PIN(ovl_context, unordered, 32);

PIN(ovl_device_info, description, 4);
PIN(ovl_device_info, instruction_set, 132);
PIN(ovl_memory_report, reserved_bytes, 8);

PIN(ovl_plugin, abi_major, 4);
PIN(ovl_plugin, abi_minor, 6);
PIN(ovl_plugin, name, 8);
PIN(ovl_plugin, count_devices, 16);
PIN(ovl_plugin, open_device, 24);
PIN(ovl_plugin, submit, 32);
PIN(ovl_plugin, allocate, 40);
PIN(ovl_plugin, deallocate, 48);
PIN(ovl_plugin, trim, 56);
PIN(ovl_plugin, create_stream, 64);
PIN(ovl_plugin, destroy_stream, 72);
PIN(ovl_plugin, record_event, 80);
PIN(ovl_plugin, wait_event, 88);
PIN(ovl_plugin, destroy_event, 96);
PIN(ovl_plugin, prepare_copy, 104);

PIN(ovl_prepared_copy, destroy, 8);

_Static_assert(OVL_BOOLEAN == 1 && OVL_U8 == 6 && OVL_F32 == 12 && OVL_C128 == 17 &&
                   OVL_F4E2M1_PACKED == 23,
               "element types");
