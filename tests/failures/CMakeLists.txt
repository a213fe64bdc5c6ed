# A program of its own, since it replaces the allocator and some system calls.
ovl_add_tests(failure_tests
  disk_test.cpp
  failing_disk.cpp
  failing_heap.cpp
  failure_test.cpp
  scenarios.cpp)
target_link_libraries(failure_tests PRIVATE fake_device)
set_target_properties(failure_tests PROPERTIES ENABLE_EXPORTS ON)
add_test(NAME failures COMMAND failure_tests --gtest_brief=1)
