find_package(TBB REQUIRED)
ovl_add_tests(race_tests race_test.cpp)
target_link_libraries(race_tests PRIVATE fake_device TBB::tbb)
add_test(NAME races COMMAND race_tests --gtest_brief=1)

add_library(guest MODULE guest.cpp)
target_link_libraries(guest PRIVATE openvino_like::runtime)
add_executable(guest_host guest_host.cpp)
target_include_directories(guest_host PRIVATE ..)
target_link_libraries(guest_host PRIVATE ${CMAKE_DL_LIBS})
add_test(NAME hosting.two_copies_opened_and_closed
  COMMAND guest_host $<TARGET_SONAME_FILE:openvino_like_runtime> $<TARGET_FILE:openvino_like_cpu_plugin>
          $<TARGET_FILE:guest>)
