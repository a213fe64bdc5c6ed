ovl_add_library(io
  file.cpp
  io.cpp
  npy.cpp
  npy_descr.cpp
  npy_header.cpp)
target_link_libraries(openvino_like_io PUBLIC openvino_like::runtime)
