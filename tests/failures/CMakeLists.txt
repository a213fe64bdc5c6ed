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

# Under a sanitiser it would reach neither the loader nor oneTBB.
if(NOT OVL_SANITIZE)
  add_executable(first_use failing_heap.cpp first_use.cpp)
  target_include_directories(first_use PRIVATE ..)
  target_link_libraries(first_use PRIVATE openvino_like::runtime ${CMAKE_DL_LIBS})
  set_target_properties(first_use PROPERTIES ENABLE_EXPORTS ON)
  add_test(NAME failures.first_use COMMAND first_use)
endif()
