/* A small device plugin. Its "device" memory is the heap, and its work is done when submit returns.
 * docs/plugins.md walks through it. */

#include <openvino_like/plugin.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static ovl_status report(ovl_status status, ovl_message* message, const char* text) {
  snprintf(message->text, message->capacity, "%s", text);
  return status;
}

static ovl_status count_devices(uint32_t* count, ovl_message* message) {
  (void)message;
  *count = 1;
  return OVL_OK;
}

static ovl_status open_device(uint32_t index, void** device, ovl_device_info* info,
                              ovl_message* message) {
  (void)message;
  *device = NULL; /* A real plugin keeps its driver's state here. */
  snprintf(info->description, sizeof info->description, "Sample device %u", (unsigned)index);
  snprintf(info->instruction_set, sizeof info->instruction_set, "C");
  return OVL_OK;
}

static ovl_status allocate(void* device, uint32_t memory, size_t bytes, size_t alignment,
                           void* stream, void** base, ovl_message* message) {
  (void)device, (void)memory, (void)stream;
  const size_t padding = -bytes % alignment;
  *base = bytes <= SIZE_MAX - padding ? aligned_alloc(alignment, bytes + padding) : NULL;
  return *base != NULL ? OVL_OK : report(OVL_OUT_OF_MEMORY, message, "the heap is full.");
}

static void deallocate(void* device, uint32_t memory, void* base, size_t bytes, void* stream) {
  (void)device, (void)memory, (void)bytes, (void)stream;
  free(base);
}

/* Copies along `axis` and the axes after it. `width` is the bytes in an element. */
static void copy_axes(const ovl_copy_op* copy, int64_t width, unsigned axis, char* to,
                      const char* from) {
  if (axis == copy->rank) {
    memcpy(to, from, (size_t)width);
  } else if (axis + 1 == copy->rank && copy->dst.strides[axis] == 1 &&
             copy->src.strides[axis] == 1) {
    memcpy(to, from, (size_t)(copy->extents[axis] * width));
  } else {
    for (int64_t index = 0; index < copy->extents[axis]; ++index) {
      copy_axes(copy, width, axis + 1, to + index * copy->dst.strides[axis] * width,
                from + index * copy->src.strides[axis] * width);
    }
  }
}

/* This device copies any layout, but leaves conversions to the runtime. */
static int is_supported(const ovl_op* op) {
  const ovl_copy_op* copy = (const ovl_copy_op*)op;
  return op->kind == OVL_OP_COPY && copy->transform == OVL_TRANSFORM_NONE &&
         copy->src.type == copy->dst.type && ovl_storage_bits(copy->dst.type) >= 8;
}

static ovl_status submit(void* device, const ovl_context* context, const ovl_op* const* ops,
                         size_t count, ovl_message* message) {
  (void)device, (void)context;
  /* "Unsupported" must mean that nothing was done, so look at the whole batch first. */
  for (size_t index = 0; index < count; ++index) {
    if (!is_supported(ops[index])) {
      return report(OVL_UNSUPPORTED, message, "only plain copies are supported.");
    }
  }
  for (size_t index = 0; index < count; ++index) {
    const ovl_copy_op* copy = (const ovl_copy_op*)ops[index];
    const int64_t width = ovl_storage_bits(copy->dst.type) / 8;
    copy_axes(copy, width, 0, (char*)copy->dst.base + copy->dst.offset * width,
              (const char*)copy->src.base + copy->src.offset * width);
  }
  return OVL_OK;
}

const ovl_plugin* ovl_get_plugin(void) {
  static const ovl_plugin table = {
      .size = sizeof table,
      .abi_major = OVL_ABI_MAJOR,
      .abi_minor = OVL_ABI_MINOR,
      .name = "SAMPLE",
      .count_devices = count_devices,
      .open_device = open_device,
      .submit = submit,
      .allocate = allocate,
      .deallocate = deallocate,
  };
  return &table;
}
