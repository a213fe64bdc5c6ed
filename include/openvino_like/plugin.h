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

/* Element types. OVL_I4 and OVL_U4 take a byte per value, in its low nibble. */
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
  OVL_C128 = 17
};

/* The bits from one element to the next, or 0 for a type that this header does not know. */
static inline unsigned ovl_storage_bits(uint32_t type) {
  static const uint8_t bits[] = {0, 8, 8, 16, 32, 64, 8, 16, 32, 64, 16, 16, 32, 64, 8, 8, 64, 128};
  return type < sizeof bits ? bits[type] : 0;
}

/* Where memory lives. */
enum {
  OVL_MEMORY_HOST = 0,   /* Only the CPU plugin meets this. */
  OVL_MEMORY_PINNED = 1, /* Host memory that this plugin's devices can transfer to and from. */
  OVL_MEMORY_DEVICE = 2, /* The host never reads it, so a base may be any non-null handle. */
  OVL_MEMORY_INLINE = 3  /* The one source value of a fill. Copy it before submit returns. */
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

enum { OVL_OP_COPY = 0 /* ovl_copy_op */ };

enum {
  OVL_TRANSFORM_NONE = 0,     /* a and b are unset. */
  OVL_TRANSFORM_NORMALIZE = 1 /* (x - a) / b, computed in the type of a and b: f32 or f64. */
};

/* dst = convert(transform(src)), element by element. The runtime guarantees that:
 * - rank and every extent are at least 1, and no two axes can be merged;
 * - dst's strides are positive and in falling order, and dst does not overlap itself;
 * - dst overlaps no input, except that src may be the very same elements;
 * - complex types appear only in same-type copies;
 * - a copy that involves pinned memory or another device is flat: of one type, with no transform,
 *   rank 1 and unit strides. Between two devices it is submitted to dst's.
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

typedef void (*ovl_task)(void* task_state, size_t index);

/* Where a batch runs. */
typedef struct ovl_context {
  uint32_t size;
  uint32_t max_threads; /* Host threads that the batch may occupy; 0 leaves it to the plugin. */
  void* stream;         /* From create_stream, or borrowed from the engine. NULL without streams. */
  /* The engine's own threads, or NULL. Runs task for each index below count, and waits. */
  ovl_status (*parallel_for)(void* state, size_t count, ovl_task task, void* task_state);
  void* parallel_for_state;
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
} ovl_plugin;

/* The one symbol that a plugin exports. The table must live as long as the process. */
__attribute__((visibility("default"))) const ovl_plugin* ovl_get_plugin(void);

#ifdef __cplusplus
}
#endif
/* NOLINTEND(modernize-*, readability-identifier-naming) */

#endif
