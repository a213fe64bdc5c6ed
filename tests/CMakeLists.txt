find_package(GTest REQUIRED)
include(GoogleTest)

add_library(test_support STATIC support/expect_error.cpp support/oracle.cpp support/random_layout.cpp)
target_include_directories(test_support PUBLIC .)
target_link_libraries(test_support PUBLIC openvino_like::io GTest::gmock)

add_library(emulated_gpu STATIC support/emulated_gpu.cpp)
target_include_directories(emulated_gpu PUBLIC . ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(emulated_gpu PRIVATE openvino_like_cuda_plan)

add_library(fake_device STATIC support/fake_device.cpp)
target_link_libraries(fake_device PUBLIC emulated_gpu openvino_like::runtime)

function(ovl_add_tests name)
  add_executable(${name} ${ARGN})
  target_link_libraries(${name} PRIVATE test_support GTest::gmock_main)
  # Optimising test bodies costs more time than it saves.
  target_compile_options(${name} PRIVATE -O1)
endfunction()

if(OVL_BUILD_CPU)
  add_subdirectory(unit)
  add_subdirectory(functional)
  add_subdirectory(conformance)
endif()
add_subdirectory(allocators)
