ovl_add_pytest(docs CXX=${CMAKE_CXX_COMPILER} LIBRARIES=$<TARGET_FILE_DIR:openvino_like_runtime>
               FAKE_CUDA=$<TARGET_FILE:fake_cuda>)
