/* The C interface between the openvino_like runtime and its plugins.
 *
 * A plugin is a shared library named libopenvino_like_<name>_plugin.so that exports
 * ovl_get_plugin(). It never links or calls the runtime, and is never unloaded. Any entry may be
 * called from several threads at once, and none may throw, abort or print.
 *
 * Versions: the runtime refuses another major version. A minor version only appends, to enums and
 * to the structs that start with their size; read a field only if `size` covers it.
 */
#ifndef OPENVINO_LIKE_PLUGIN_H
#define OPENVINO_LIKE_PLUGIN_H

/* NOLINTBEGIN(modernize-*, readability-identifier-naming): this header is C. */
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define OVL_ABI_MAJOR 1
#define OVL_ABI_MINOR 0
#define OVL_MAX_RANK 64

typedef int32_t ovl_status;
enum {
  OVL_OK = 0,
  OVL_UNSUPPORTED = 1, /* Nothing was done; the runtime may do the work another way. */
  OVL_OUT_OF_MEMORY = 2,
  OVL_FAILED = 3,
  OVL_NOT_READY = 4 /* Only from wait_event with OVL_WAIT_POLL. */
};

/* The caller's buffer for the reason behind a status. Write it as snprintf would. */
typedef struct ovl_message {
  char* text;
  size_t capacity;
} ovl_message;

/* Element types. OVL_I4 and OVL_U4 take a byte per value, in its low nibble. The packed types hold
 * two in a byte, low nibble first, and a write must leave the other nibble alone. */
enum {
  OVL_UNDEFINED = 0, /* No tensor has it. */
  OVL_BOOLEAN = 1,
  OVL_I8 = 2,
  OVL_I16 = 3,
  OVL_I32 = 4,
  OVL_I64 = 5,
  OVL_U8 = 6,
  OVL_U16 = 7,
  OVL_U32 = 8,
  OVL_U64 = 9,
  OVL_F16 = 10,
  OVL_BF16 = 11,
  OVL_F32 = 12,
  OVL_F64 = 13,
  OVL_I4 = 14,
  OVL_U4 = 15,
  OVL_C64 = 16,
  OVL_C128 = 17,
  OVL_F8E4M3 = 18,
  OVL_F8E5M2 = 19,
  OVL_F8E8M0 = 20,
  OVL_I4_PACKED = 21,
  OVL_U4_PACKED = 22,
  OVL_F4E2M1_PACKED = 23
};

/* The bits from one element to the next, or 0 for a type that this header does not know. */
static inline unsigned ovl_storage_bits(uint32_t type) {
  static const uint8_t bits[] = {0,  8,  8, 16, 32, 64,  8, 16, 32, 64, 16, 16,
                                 32, 64, 8, 8,  64, 128, 8, 8,  8,  4,  4,  4};
  return type < sizeof bits ? bits[type] : 0;
}

/* Where memory lives. */
enum {
  OVL_MEMORY_HOST = 0,   /* Only the CPU plugin meets this. */
  OVL_MEMORY_PINNED = 1, /* Host memory that this plugin's devices can transfer to and from. */
  OVL_MEMORY_DEVICE = 2, /* The host never reads it, so a base may be any non-null handle. */
  /* One value on the host: the source of a fill, or a transform's a or b. Copy it before submit
   * returns. */
  OVL_MEMORY_INLINE = 3
};

/* Element (i0, i1, ...) lies offset + i0 * strides[0] + i1 * strides[1] + ... elements from base.
 * Memory from a user's allocator may be misaligned. */
typedef struct ovl_operand {
  void* base;
  int64_t offset;
  const int64_t* strides;
  uint16_t type;
  uint16_t memory;
  uint32_t device; /* For device memory, its index in this plugin. */
} ovl_operand;

/* The first member of every descriptor. Answer an unknown kind with OVL_UNSUPPORTED. */
typedef struct ovl_op {
  uint32_t size;
  uint32_t kind;
} ovl_op;

enum {
  OVL_OP_COPY = 0,    /* ovl_copy_op */
  OVL_OP_GATHER = 1,  /* ovl_index_op */
  OVL_OP_SCATTER = 2, /* ovl_index_op */
  OVL_OP_REDUCE = 3,  /* ovl_reduce_op */
  OVL_OP_COMPARE = 4  /* ovl_compare_op */
};

/* A transform computes in the type of a and b, which is f32, or f64 for some normalisations. */
enum {
  OVL_TRANSFORM_NONE = 0,       /* a and b are unset. */
  OVL_TRANSFORM_NORMALIZE = 1,  /* (x - a) / b */
  OVL_TRANSFORM_DEQUANTIZE = 2, /* (x - a) * b */
  /* saturate(round(x / b) + a), as ONNX's QuantizeLinear. dst is an integer of at most 16 bits, or
   * f8e4m3, f8e5m2 or f4e2m1. */
  OVL_TRANSFORM_QUANTIZE = 3,
  /* The same, with the quotient first rounded to f16 or to bf16. */
  OVL_TRANSFORM_QUANTIZE_F16 = 4,
  OVL_TRANSFORM_QUANTIZE_BF16 = 5
};

/* dst = convert(transform(src)), element by element. The runtime guarantees that:
 * - rank and every extent are at least 1, and no two axes can be merged;
 * - dst's strides are positive and in falling order, and dst does not overlap itself;
 * - dst overlaps no input, except that src may be the very same elements;
 * - complex types appear only in same-type copies;
 * - a copy that involves pinned memory or another device is flat: of one type that is not packed,
 *   with no transform, rank 1 and unit strides. Between two devices it is submitted to dst's.
 * A device must run flat copies within its memory, and between that and pinned memory. It may
 * answer anything else with OVL_UNSUPPORTED, and the runtime then builds it from those. */
typedef struct ovl_copy_op {
  ovl_op op;
  uint32_t transform;
  uint16_t rank;
  uint16_t source_axis; /* The axis of src's smallest non-zero stride; the last if there is none. */
  const int64_t* extents;
  ovl_operand dst;
  ovl_operand src;
  ovl_operand a;
  ovl_operand b;
} ovl_copy_op;

/* The operands of the descriptors below lie in the device's own memory and are never packed, and
 * what is written overlaps nothing that is read. Indices and splits are i32 or i64, with no gaps.
 * Only these have not been checked: the plugin must access nothing out of bounds, and must describe
 * one bad entry here. The CPU plugin describes the first, and then writes nothing else. */
typedef struct ovl_fault {
  /* In pinned memory for a device. Change it from CLEAR to WRITING, fill in the rest, then set
   * WRITTEN. Leave a fault that is not CLEAR alone. */
  uint32_t state;
  uint32_t kind; /* Of the descriptor. */
  int64_t position;
  int64_t value;
  int64_t lowest; /* The values that the entry may have. */
  int64_t highest;
  uint64_t tag; /* The descriptor's fault_tag. */
} ovl_fault;

enum { OVL_FAULT_CLEAR = 0, OVL_FAULT_WRITING = 1, OVL_FAULT_WRITTEN = 2 };

/* For each i below count, a gather copies row indices[i] of src to row i of dst, and a scatter
 * copies row i of src to row indices[i] of dst; of equal indices, the last wins. For an index
 * outside [0, limit), a device gathers zeros and scatters nothing. */
typedef struct ovl_index_op {
  ovl_op op;
  ovl_copy_op row;  /* From row 0 to row 0, of one type and with no transform. */
  int64_t dst_step; /* Elements from one row to the next. */
  int64_t src_step;
  int64_t count; /* At least 1, as is limit. */
  int64_t limit;
  ovl_operand indices;
  ovl_fault* fault;
  uint64_t fault_tag;
} ovl_index_op;

enum { OVL_REDUCE_SUM = 0, OVL_REDUCE_MEAN = 1, OVL_REDUCE_MIN = 2, OVL_REDUCE_MAX = 3 };

/* Row i of dst is the reduction of rows [splits[i], splits[i + 1]) of src. Both are row-major with
 * rows of `width` elements, and of one type: f16, bf16, f32, f64, or except for a mean i32, i64 or
 * u64. Splits must not fall or leave [0, rows]; a device takes a bad segment for an empty one. */
typedef struct ovl_reduce_op {
  ovl_op op;
  uint32_t reduction;
  int64_t segments; /* At least 1, as is width. */
  int64_t rows;
  int64_t width;
  ovl_operand dst;
  ovl_operand src;
  ovl_operand splits;
  ovl_fault* fault;
  uint64_t fault_tag;
} ovl_reduce_op;

/* Sets the one byte of `differs` to 1 unless each pair of elements is equal, or is finite with
 * |actual - expected| <= absolute + relative * |expected| in f64, or with equal_nan is two NaNs.
 * Both are runs of `count` elements, at least one, with no gaps, of one type that is not complex.
 */
typedef struct ovl_compare_op {
  ovl_op op;
  uint32_t equal_nan;
  double relative;
  double absolute;
  int64_t count;
  ovl_operand differs;
  ovl_operand actual;
  ovl_operand expected;
} ovl_compare_op;

typedef void (*ovl_task)(void* task_state, size_t index);

/* Where a batch runs. */
typedef struct ovl_context {
  uint32_t size;
  uint32_t max_threads; /* Host threads that the batch may occupy; 0 leaves it to the plugin. */
  void* stream;         /* From create_stream, or borrowed from the engine. NULL without streams. */
  /* The engine's own threads, or NULL. Runs task for each index below count, and waits. */
  ovl_status (*parallel_for)(void* state, size_t count, ovl_task task, void* task_state);
  void* parallel_for_state;
  uint32_t unordered; /* Not 0 if no descriptor of the batch touches what another writes. */
} ovl_context;

/* The runtime zeroes this and sets size; open_device fills in the rest. */
typedef struct ovl_device_info {
  uint32_t size;
  char description[128];
  char instruction_set[32];
} ovl_device_info;

typedef struct ovl_memory_report {
  uint64_t live_bytes;
  uint64_t reserved_bytes;
} ovl_memory_report;

/* The first member of whatever the CPU plugin keeps for a small copy that repeats. */
typedef struct ovl_prepared_copy {
  /* Copies on the calling thread, and cannot fail. dst and src are the operands' first elements,
   * and the operands do not overlap. */
  void (*run)(const struct ovl_prepared_copy* self, void* dst, const void* src);
  void (*destroy)(struct ovl_prepared_copy* self);
} ovl_prepared_copy;

enum { OVL_WAIT_STREAM = 0, OVL_WAIT_HOST = 1, OVL_WAIT_POLL = 2 };

typedef struct ovl_plugin {
  uint32_t size;
  uint16_t abi_major;
  uint16_t abi_minor;
  const char* name; /* Letters, digits and underscores. The plugin named CPU serves host memory. */

  /* Required. */

  /* A count of zero is a success; put its reason in the message. */
  ovl_status (*count_devices)(uint32_t* count, ovl_message* message);
  /* Called once for each device, which then lives as long as the process. */
  ovl_status (*open_device)(uint32_t index, void** device, ovl_device_info* info,
                            ovl_message* message);
  /* Runs the descriptors in order, or none of them if one is unsupported. They are valid only
   * during the call. */
  ovl_status (*submit)(void* device, const ovl_context* context, const ovl_op* const* ops,
                       size_t count, ovl_message* message);

  /* Memory. Every plugin but the CPU's needs allocate and deallocate; trim may be NULL. */

  /* `memory` is pinned or device, and `bytes` is not 0. Device memory need be ready only for the
   * later work of the stream; pinned memory must be ready at once. */
  ovl_status (*allocate)(void* device, uint32_t memory, size_t bytes, size_t alignment,
                         void* stream, void** base, ovl_message* message);
  /* For device memory, takes effect after the work already in the stream. Pinned memory is idle. */
  void (*deallocate)(void* device, uint32_t memory, void* base, size_t bytes, void* stream);
  /* Gives back idle memory until at most keep_bytes stay reserved, and reports what is left. */
  ovl_status (*trim)(void* device, size_t keep_bytes, ovl_memory_report* report,
                     ovl_message* message);

  /* Asynchronous work. All NULL in a plugin whose submit returns with the work done. A stream is
   * the platform's own handle, such as a cudaStream_t, since the engine may lend its own. Streams
   * and events may be destroyed with work pending, and an event may outlive its stream. */

  ovl_status (*create_stream)(void* device, void** stream, ovl_message* message);
  void (*destroy_stream)(void* device, void* stream);
  /* Makes an event that completes after the work now in the stream. */
  ovl_status (*record_event)(void* device, void* stream, void** event, ovl_message* message);
  /* Holds back the stream's later work, blocks the host, or only asks, according to mode. The
   * event may be from another device of this plugin. A failure of earlier work is reported here. */
  ovl_status (*wait_event)(void* device, void* event, uint32_t mode, void* stream,
                           ovl_message* message);
  void (*destroy_event)(void* device, void* event);

  /* Optional, and only for the CPU plugin. */

  /* Plans a copy with no transform and no packed type, whose bases and offsets are 0. Answer
   * OVL_UNSUPPORTED to have it submitted instead. *prepared is NULL, or an earlier one to use again
   * or destroy. Whatever the status, the runtime destroys what is left there. */
  ovl_status (*prepare_copy)(void* device, const ovl_copy_op* copy, ovl_prepared_copy** prepared,
                             ovl_message* message);
} ovl_plugin;

/* The one symbol that a plugin exports. The table must live as long as the process. */
__attribute__((visibility("default"))) const ovl_plugin* ovl_get_plugin(void);

#ifdef __cplusplus
}
#endif
/* NOLINTEND(modernize-*, readability-identifier-naming) */

#endif
