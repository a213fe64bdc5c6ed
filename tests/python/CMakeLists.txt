# The fake device under CUDA's name, for DLPack's stream numbers.
add_library(fake_cuda MODULE fake_cuda.cpp)
target_link_libraries(fake_cuda PRIVATE fake_device)

ovl_add_pytest(python FAKE_CUDA=$<TARGET_FILE:fake_cuda>)
