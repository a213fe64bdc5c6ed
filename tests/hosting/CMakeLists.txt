find_package(TBB REQUIRED)
find_package(Threads REQUIRED)
ovl_add_tests(race_tests race_test.cpp)
target_link_libraries(race_tests PRIVATE fake_device TBB::tbb)
add_test(NAME races COMMAND race_tests --gtest_brief=1)

add_executable(crew_races crew_races.cpp ${PROJECT_SOURCE_DIR}/src/plugins/cpu/crew.cpp)
ovl_use_sources(crew_races)
target_include_directories(crew_races PRIVATE plain_threads)
target_link_libraries(crew_races PRIVATE Threads::Threads)
add_dependencies(race_tests crew_races)
add_test(NAME races.crew COMMAND crew_races)

add_library(guest MODULE guest.cpp)
target_link_libraries(guest PRIVATE openvino_like::runtime)
add_executable(guest_host guest_host.cpp)
target_include_directories(guest_host PRIVATE ..)
target_link_libraries(guest_host PRIVATE ${CMAKE_DL_LIBS})
add_test(NAME hosting.two_copies_opened_and_closed
  COMMAND guest_host $<TARGET_SONAME_FILE:openvino_like_runtime> $<TARGET_FILE:openvino_like_cpu_plugin>
          $<TARGET_FILE:guest>)
