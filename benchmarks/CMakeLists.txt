find_package(benchmark REQUIRED)
find_package(hwy REQUIRED)
find_package(OpenMP REQUIRED COMPONENTS CXX)

set(OVL_PEER_PATHS "$ENV{OVL_PEER_PATHS}" CACHE STRING
    "Colon-separated prefixes that hold the peers' headers and libraries")
string(REPLACE ":" ";" peer_paths "${OVL_PEER_PATHS}")

add_library(bench_harness OBJECT harness.cpp)
ovl_use_sources(bench_harness)
target_include_directories(bench_harness PUBLIC .)
target_link_libraries(bench_harness PUBLIC benchmark::benchmark)

function(ovl_add_contestant name)
  add_executable(bench_${name} contestants/${name}.cpp)
  target_link_libraries(bench_${name} PRIVATE bench_harness ${ARGN})
endfunction()

ovl_add_contestant(ours openvino_like::runtime)
target_compile_definitions(bench_ours PRIVATE OVL_VERSION="${PROJECT_VERSION}")
ovl_add_contestant(limit hwy::hwy OpenMP::OpenMP_CXX)

find_package(TBB REQUIRED)
add_executable(bench_allocators allocators.cpp)
target_link_libraries(bench_allocators PRIVATE openvino_like::runtime TBB::tbbmalloc ${CMAKE_DL_LIBS})

add_library(bench_bridge MODULE gpu_bridge.cpp)
target_link_libraries(bench_bridge PRIVATE openvino_like::runtime)
install(TARGETS bench_bridge LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR} COMPONENT gpu_benchmarks EXCLUDE_FROM_ALL)
install(FILES cases.py gpu_report.py report.py DESTINATION benchmarks COMPONENT gpu_benchmarks EXCLUDE_FROM_ALL)

# Looks for files rather than CMake packages, because the peers' packages bring their own copies of
# oneTBB and fmt into the whole build.
function(ovl_add_peer name header)
  cmake_parse_arguments(PARSE_ARGV 2 peer "" "" "LIBRARIES;INCLUDES")
  find_path(include ${header} HINTS ${peer_paths} PATH_SUFFIXES include NO_CACHE)
  if(NOT include)
    message(STATUS "Benchmark peer ${name}: not found")
    return()
  endif()
  foreach(library IN LISTS peer_LIBRARIES)
    file(GLOB matches ${include}/../lib*/lib${library}.so* ${include}/../lib/*/lib${library}.so)
    list(POP_FRONT matches file)
    list(APPEND files ${file})
  endforeach()
  message(STATUS "Benchmark peer ${name}: ${include}")
  ovl_add_contestant(${name} ${files})
  list(TRANSFORM peer_INCLUDES PREPEND ${include}/)
  target_include_directories(bench_${name} SYSTEM PRIVATE ${include} ${peer_INCLUDES})
  # A peer may come with a newer C++ runtime, which it finds when it is loaded.
  target_link_options(bench_${name} PRIVATE LINKER:--allow-shlib-undefined,--disable-new-dtags)
endfunction()

ovl_add_peer(torch ATen/ATen.h LIBRARIES torch_cpu c10 INCLUDES torch/csrc/api/include)
ovl_add_peer(onednn oneapi/dnnl/dnnl.hpp LIBRARIES dnnl)
ovl_add_peer(openvino openvino/runtime/tensor.hpp LIBRARIES openvino)
ovl_add_peer(open3d open3d/core/Tensor.h LIBRARIES Open3D fmt tbb INCLUDES eigen3 open3d/3rdparty)
