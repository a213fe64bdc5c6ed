# Needs no CUDA, so that the tests can run the kernels on the CPU.
add_library(openvino_like_cuda_plan OBJECT EXCLUDE_FROM_ALL
  plan/copies.cpp plan/plan.cpp plan/region.cpp plan/rows.cpp plan/tiles.cpp)
ovl_use_sources(openvino_like_cuda_plan)

if(NOT OVL_HAS_CUDA)
  return()
endif()
find_package(CUDAToolkit REQUIRED)

ovl_add_plugin(cuda gpu.cpp kernels/entries.cu pinned_cache.cpp plugin.cpp)
target_link_libraries(openvino_like_cuda_plugin PRIVATE openvino_like_cuda_plan CUDA::cudart_static)
set_target_properties(openvino_like_cuda_plugin PROPERTIES CUDA_STANDARD 17 CUDA_RUNTIME_LIBRARY Static)
# No contraction, as on the CPU.
target_compile_options(openvino_like_cuda_plugin PRIVATE
  "$<$<COMPILE_LANGUAGE:CUDA>:--fmad=false;--expt-relaxed-constexpr;--threads=0>")
