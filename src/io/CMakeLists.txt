# libzip's own CMake package fails on Debian unless its command-line tools are installed too.
find_package(PkgConfig REQUIRED)
pkg_check_modules(OVL_ZIP REQUIRED IMPORTED_TARGET libzip libdeflate)
find_package(nlohmann_json REQUIRED)
find_package(Threads REQUIRED)

add_library(openvino_like_escape OBJECT escape.cpp)
ovl_use_sources(openvino_like_escape)
target_link_libraries(openvino_like_escape PRIVATE nlohmann_json::nlohmann_json)

ovl_add_library(io
  $<TARGET_OBJECTS:openvino_like_escape>
  archive.cpp
  file.cpp
  json.cpp
  npy.cpp
  npy_descr.cpp
  npy_header.cpp
  npz_reader.cpp
  npz_writer.cpp
  safetensors_reader.cpp
  safetensors_writer.cpp
  save.cpp
  shard_names.cpp
  sniff.cpp
  stored_tensor.cpp
  tasks.cpp
  write_elements.cpp)
target_link_libraries(openvino_like_io
  PUBLIC openvino_like::runtime
  PRIVATE PkgConfig::OVL_ZIP nlohmann_json::nlohmann_json Threads::Threads)
