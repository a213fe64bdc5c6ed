find_package(GTest REQUIRED)
include(GoogleTest)

add_library(test_support STATIC support/expect_error.cpp support/oracle.cpp support/random_layout.cpp
                                support/view_model.cpp)
target_include_directories(test_support PUBLIC .)
target_link_libraries(test_support PUBLIC openvino_like::io GTest::gmock)

add_library(emulated_gpu STATIC support/emulated_gpu.cpp)
target_include_directories(emulated_gpu PUBLIC . ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(emulated_gpu PRIVATE openvino_like_cuda_plan)

add_library(fake_device STATIC support/fake_batch.cpp support/fake_device.cpp)
target_link_libraries(fake_device PUBLIC emulated_gpu openvino_like::runtime)

foreach(target IN ITEMS test_support emulated_gpu fake_device)
  target_compile_options(${target} PRIVATE -O1)
endforeach()

# Compiling and linting GoogleTest's headers takes longer than most test files, so files share them.
set(CMAKE_UNITY_BUILD ON)
set(CMAKE_UNITY_BUILD_BATCH_SIZE 7)
configure_file(.clang-tidy .clang-tidy COPYONLY)

function(ovl_add_tests name)
  add_executable(${name} ${ARGN})
  target_link_libraries(${name} PRIVATE test_support GTest::gmock_main)
  # Optimising test bodies costs more time than it saves.
  if(OVL_SANITIZE)
    target_compile_options(${name} PRIVATE -O0)
    target_compile_definitions(${name} PRIVATE OVL_SANITIZED)
  else()
    target_compile_options(${name} PRIVATE -O1)
  endif()
endfunction()

# Usage: ovl_add_pytest(NAME [VARIABLE=VALUE...]), for the Python tests of the current folder.
function(ovl_add_pytest name)
  add_test(NAME ${name} COMMAND ${Python_EXECUTABLE} -B -m pytest -q ${CMAKE_CURRENT_SOURCE_DIR})
  set_tests_properties(${name} PROPERTIES ENVIRONMENT "PYTHONPATH=${PROJECT_BINARY_DIR}/python;${ARGN}")
endfunction()

if(OVL_BUILD_PYTHON)
  add_subdirectory(python)
  add_subdirectory(docs)
endif()
if(OVL_BUILD_ENGINES)
  add_subdirectory(engines)
endif()
if(OVL_BUILD_CPU)
  add_subdirectory(unit)
  add_subdirectory(functional)
  add_subdirectory(conformance)
  add_subdirectory(failures)
  add_subdirectory(fuzz)
  add_subdirectory(hosting)
  add_subdirectory(large)
endif()
add_subdirectory(allocators)
