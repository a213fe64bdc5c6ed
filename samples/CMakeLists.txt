add_executable(preprocess preprocess.cpp)
target_link_libraries(preprocess PRIVATE openvino_like::io)
