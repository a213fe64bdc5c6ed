set(OVL_MODEL_FOLDER "" CACHE PATH "Where samples/engines/export_resnet.py wrote its files")

ovl_add_tests(engine_tests onnxruntime_test.cpp opencv_test.cpp openvino_test.cpp)
target_link_libraries(engine_tests PRIVATE fake_device engine_onnxruntime engine_opencv openvino::runtime)
target_compile_definitions(engine_tests PRIVATE MODEL="${OVL_MODEL_FOLDER}/resnet.onnx")
add_test(NAME engines.adaptors COMMAND engine_tests)

# Usage: ovl_test_sample(NAME EXPECTED ARGUMENT...)
function(ovl_test_sample name expected)
  add_test(NAME engines.${name} COMMAND ${name} ${ARGN} WORKING_DIRECTORY ${OVL_MODEL_FOLDER})
  set_tests_properties(engines.${name} PROPERTIES PASS_REGULAR_EXPRESSION "${expected}")
endfunction()
ovl_test_sample(classify "^[ 0-9.]+%  [A-Za-z, ]* cat\n.*served [0-9][0-9]+ " resnet.onnx labels.txt cat.png)
ovl_test_sample(openvino_request "holds 606112 bytes in 2 blocks" resnet.onnx)
ovl_test_sample(opencv_region "255, 255, 255.*still holds 921600")

ovl_add_pytest(engines.pytorch)
