find_package(TBB REQUIRED)
ovl_add_tests(functional_tests
  device_fault_test.cpp
  device_runtime_test.cpp
  plugin_loading_test.cpp
  process_test.cpp
  threads_test.cpp
  tool_test.cpp
  view_property_test.cpp)
target_link_libraries(functional_tests PRIVATE fake_device TBB::tbb)
target_compile_definitions(functional_tests PRIVATE
  TOOL="$<TARGET_FILE:openvino_like_tool>"
  HAS_CUDA_PLUGIN=$<BOOL:${OVL_HAS_CUDA}>
  CPU_PLUGIN="$<TARGET_FILE:openvino_like_cpu_plugin>" NOT_A_PLUGIN="$<TARGET_FILE:openvino_like_io>")
add_dependencies(functional_tests openvino_like_tool)
gtest_discover_tests(functional_tests DISCOVERY_MODE PRE_TEST)

if(OVL_BUILD_SAMPLES)
  add_test(NAME samples.kv_cache COMMAND kv_cache)
endif()

# A plain program cannot link sanitised libraries.
if(NOT OVL_SANITIZE)
  foreach(mode IN ITEMS install subdirectory plugin)
    add_test(NAME packaging.${mode}
      COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/packaging_test.sh ${mode} ${PROJECT_SOURCE_DIR} ${PROJECT_BINARY_DIR})
  endforeach()
endif()
