ovl_add_tests(backend_tests copy_property_test.cpp rounding_test.cpp)

# Each instruction set runs the same tests, then the copies again as if nothing fitted in the cache.
add_test(NAME backend.portable COMMAND backend_tests)
set_tests_properties(backend.portable PROPERTIES ENVIRONMENT OVL_TEST_BACKEND=portable)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64|arm64")
  set(instruction_sets NEON)
else()
  set(instruction_sets AVX512 AVX2 SSE4)
endif()
foreach(isa IN LISTS instruction_sets)
  add_test(NAME backend.${isa} COMMAND backend_tests)
  add_test(NAME backend.${isa}.streaming COMMAND backend_tests --gtest_filter=CopyProperty.*)
  set_tests_properties(backend.${isa} backend.${isa}.streaming PROPERTIES
    ENVIRONMENT OVL_CPU_ISA=${isa} SKIP_REGULAR_EXPRESSION "This CPU does not run")
  set_property(TEST backend.${isa}.streaming APPEND PROPERTY ENVIRONMENT OVL_CPU_CACHE_BYTES=0)
endforeach()

find_package(TBB REQUIRED)
ovl_add_tests(functional_tests plugin_loading_test.cpp process_test.cpp threads_test.cpp view_property_test.cpp)
target_link_libraries(functional_tests PRIVATE TBB::tbb)
target_compile_definitions(functional_tests PRIVATE
  CPU_PLUGIN="$<TARGET_FILE:openvino_like_cpu_plugin>" NOT_A_PLUGIN="$<TARGET_FILE:openvino_like_io>")
gtest_discover_tests(functional_tests DISCOVERY_MODE PRE_TEST)

# A plain program cannot link sanitised libraries.
if(NOT OVL_SANITIZE)
  foreach(mode IN ITEMS install subdirectory)
    add_test(NAME packaging.${mode}
      COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/packaging_test.sh ${mode} ${PROJECT_SOURCE_DIR} ${PROJECT_BINARY_DIR})
  endforeach()
endif()
