# A plugin is built on its own, against the SDK's installed headers. It links nothing of the SDK.
cmake_minimum_required(VERSION 3.25)
project(sample_plugin C)

find_path(OVL_INCLUDE_DIR openvino_like/plugin.h REQUIRED)

add_library(openvino_like_sample_plugin MODULE sample_plugin.c)
target_include_directories(openvino_like_sample_plugin PRIVATE ${OVL_INCLUDE_DIR})
target_compile_features(openvino_like_sample_plugin PRIVATE c_std_11)
set_target_properties(openvino_like_sample_plugin PROPERTIES C_VISIBILITY_PRESET hidden)
