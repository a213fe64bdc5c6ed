find_package(spdlog REQUIRED)
find_package(Threads REQUIRED)

ovl_add_library(runtime
  $<TARGET_OBJECTS:openvino_like_core>
  allocators/adaptors.cpp
  allocators/arena.cpp
  allocators/block_pool.cpp
  allocators/free_space.cpp
  allocators/memory_plan.cpp
  allocators/occupancy.cpp
  allocators/pool.cpp
  allocators/tracking.cpp
  devices/core.cpp
  devices/device.cpp
  devices/dispatch.cpp
  devices/loader.cpp
  devices/portable.cpp
  devices/portable_rows.cpp
  devices/registry.cpp
  fork_safe_mutex.cpp
  log.cpp
  memory/allocator.cpp
  memory/heap.cpp
  memory/plugin_allocator.cpp
  memory/staging.cpp
  memory/tracked_memory.cpp
  ops/compare.cpp
  ops/concat.cpp
  ops/copy.cpp
  ops/device_copy.cpp
  ops/gather.cpp
  ops/mixed_compare.cpp
  ops/normalize.cpp
  ops/prepared_copy.cpp
  ops/quantize.cpp
  ops/repeat.cpp
  ops/segment_reduce.cpp
  ops/site.cpp
  ops/submit.cpp
  ops/transfer.cpp
  process.cpp
  streams/queue.cpp
  streams/stream.cpp
  tensor/accessors.cpp
  tensor/dlpack.cpp
  tensor/factories.cpp
  tensor/lifetime.cpp
  tensor/printing.cpp
  tensor/tensor_list.cpp
  tensor/views.cpp
  tensor/wrap.cpp)
target_link_libraries(openvino_like_runtime PRIVATE spdlog::spdlog Threads::Threads ${CMAKE_DL_LIBS})
# Its registry and its fork and exit handlers last as long as the process, so its code must too.
target_link_options(openvino_like_runtime PRIVATE LINKER:-z,nodelete)

# A view or a tiny copy passes through several files in some nanoseconds, so calls between them count.
include(CheckIPOSupported)
check_ipo_supported(RESULT has_ipo LANGUAGES CXX)
set_target_properties(openvino_like_core openvino_like_runtime PROPERTIES
  INTERPROCEDURAL_OPTIMIZATION_RELEASE ${has_ipo})
