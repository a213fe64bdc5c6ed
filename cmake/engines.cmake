# The libraries that the adaptors' samples and tests link. An install needs none of them.

# Usage: ovl_find_engine(TARGET HEADER "INCLUDE_SUFFIXES" LIBRARY...)
function(ovl_find_engine target header suffixes)
  find_path(OVL_${target}_INCLUDE ${header} PATH_SUFFIXES ${suffixes} REQUIRED)
  add_library(${target} INTERFACE IMPORTED)
  target_include_directories(${target} INTERFACE ${OVL_${target}_INCLUDE})
  foreach(library IN LISTS ARGN)
    find_library(OVL_${library} ${library} REQUIRED)
    target_link_libraries(${target} INTERFACE ${OVL_${library}})
  endforeach()
  # It may come with a newer C++ runtime, which it finds when it is loaded.
  target_link_options(${target} INTERFACE LINKER:--allow-shlib-undefined)
endfunction()

# Debian's CMake package for OpenCV needs every module, and conda-forge's for ONNX Runtime names the
# wrong include folder.
ovl_find_engine(engine_opencv opencv2/core.hpp "opencv4;opencv5" opencv_core opencv_imgcodecs opencv_imgproc)
ovl_find_engine(engine_onnxruntime onnxruntime_cxx_api.h "onnxruntime;onnxruntime/core/session" onnxruntime)
find_package(OpenVINO REQUIRED COMPONENTS Runtime)
