if(TARGET openvino_like::io)
  add_executable(preprocess preprocess.cpp)
  target_link_libraries(preprocess PRIVATE openvino_like::io)
endif()

add_executable(engine_loop engine_loop.cpp)
target_link_libraries(engine_loop PRIVATE openvino_like::runtime)

add_executable(kv_cache kv_cache.cpp)
target_link_libraries(kv_cache PRIVATE openvino_like::runtime)

if(OVL_BUILD_ENGINES)
  add_executable(classify engines/classify.cpp)
  target_link_libraries(classify PRIVATE openvino_like::runtime engine_onnxruntime engine_opencv)
  add_executable(openvino_request engines/openvino_request.cpp)
  target_link_libraries(openvino_request PRIVATE openvino_like::runtime openvino::runtime)
  add_executable(opencv_region engines/opencv_region.cpp)
  target_link_libraries(opencv_region PRIVATE openvino_like::runtime engine_opencv)
endif()
