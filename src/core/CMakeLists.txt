add_library(openvino_like_core OBJECT
  copy_plan.cpp
  element_type.cpp
  exception.cpp
  float16.cpp
  layout.cpp
  shape.cpp)
ovl_use_sources(openvino_like_core)
