ovl_add_tests(allocator_tests conformance_test.cpp kinds_test.cpp plan_test.cpp pool_test.cpp)
target_link_libraries(allocator_tests PRIVATE fake_device)
add_test(NAME allocators COMMAND allocator_tests)

if(OVL_BUILD_SAMPLES)
  add_test(NAME samples.engine_loop COMMAND engine_loop)
  set_tests_properties(samples.engine_loop PROPERTIES PASS_REGULAR_EXPRESSION "Plan: 1 allocation of 2359296 bytes")
endif()
