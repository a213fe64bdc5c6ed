find_package(GTest REQUIRED)
include(GoogleTest)

add_library(test_support STATIC support/expect_error.cpp support/oracle.cpp support/random_layout.cpp)
target_include_directories(test_support PUBLIC .)
target_link_libraries(test_support PUBLIC openvino_like::io GTest::gmock)

function(ovl_add_tests name)
  add_executable(${name} ${ARGN})
  target_link_libraries(${name} PRIVATE test_support GTest::gmock_main)
  # Optimising test bodies costs more time than it saves.
  target_compile_options(${name} PRIVATE -O1)
endfunction()

add_subdirectory(unit)
add_subdirectory(functional)
