find_package(hwy REQUIRED)
find_package(TBB REQUIRED)

ovl_add_plugin(cpu
  block_copier.cpp
  block_gather.cpp
  blocks.cpp
  cached_copier.cpp
  converter.cpp
  cpu_device.cpp
  crew.cpp
  crossing.cpp
  indexed_rows.cpp
  instruction_set.cpp
  kernels/bytes.cpp
  kernels/checks.cpp
  kernels/convert.cpp
  kernels/elements.cpp
  kernels/fused.cpp
  kernels/interleave.cpp
  kernels/nibbles.cpp
  kernels/reduce.cpp
  kernels/rows.cpp
  kernels/tabled.cpp
  kernels/transpose.cpp
  kernels/wide_shuffle.cpp
  merged_planes.cpp
  offset_table.cpp
  plugin.cpp
  prepared_copier.cpp
  segments.cpp
  threads.cpp
  tile_copier.cpp
  tiling.cpp
  trials.cpp)
target_link_libraries(openvino_like_cpu_plugin PRIVATE hwy::hwy TBB::tbb)
# Only Highway's assertions need its library.
target_link_options(openvino_like_cpu_plugin PRIVATE LINKER:--as-needed)
# The loops over the conversion rules vectorise only at -O3, and only if comparisons cannot trap.
target_compile_options(openvino_like_cpu_plugin PRIVATE -fno-trapping-math $<$<CONFIG:RelWithDebInfo>:-O3>)
# Checking each pointer sum in its unrolled loops would take minutes to compile. Bounds are still checked.
if(OVL_SANITIZE)
  set_source_files_properties(kernels/reduce.cpp PROPERTIES COMPILE_OPTIONS -fno-sanitize=undefined)
endif()
# Highway's NEON target includes this extension, and GCC cannot make a std::array of its vectors
# without it. The kernels are only called on a CPU that has it.
if(CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64|arm64")
  target_compile_options(openvino_like_cpu_plugin PRIVATE -march=armv8-a+crypto)
endif()
