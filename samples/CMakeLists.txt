if(TARGET openvino_like::io)
  add_executable(preprocess preprocess.cpp)
  target_link_libraries(preprocess PRIVATE openvino_like::io)
endif()

add_executable(engine_loop engine_loop.cpp)
target_link_libraries(engine_loop PRIVATE openvino_like::runtime)

add_executable(kv_cache kv_cache.cpp)
target_link_libraries(kv_cache PRIVATE openvino_like::runtime)
