ovl_add_tests(unit_tests
  allocator_test.cpp
  archive_test.cpp
  dlpack_test.cpp
  npy_test.cpp
  operations_test.cpp
  plugin_abi_test.c
  shape_test.cpp
  tensor_test.cpp
  view_test.cpp
  wrap_test.cpp)
ovl_use_sources(unit_tests)
target_link_libraries(unit_tests PRIVATE fake_device)
gtest_discover_tests(unit_tests DISCOVERY_MODE PRE_TEST)

add_executable(core_tests cuda_launch_test.cpp per_thread_test.cpp
  planner_test.cpp trials_test.cpp
  ${PROJECT_SOURCE_DIR}/src/plugins/cpu/trials.cpp)
ovl_use_sources(core_tests)
target_link_libraries(core_tests PRIVATE openvino_like_core emulated_gpu GTest::gmock_main)
get_target_property(ipo openvino_like_core INTERPROCEDURAL_OPTIMIZATION_RELEASE)
set_target_properties(core_tests PROPERTIES INTERPROCEDURAL_OPTIMIZATION_RELEASE ${ipo})
gtest_discover_tests(core_tests DISCOVERY_MODE PRE_TEST)
