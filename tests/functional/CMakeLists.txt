find_package(TBB REQUIRED)
ovl_add_tests(functional_tests
  device_fault_test.cpp
  device_runtime_test.cpp
  plugin_loading_test.cpp
  process_test.cpp
  threads_test.cpp
  tool_test.cpp
  view_property_test.cpp)
target_link_libraries(functional_tests PRIVATE fake_device TBB::tbb)
target_compile_definitions(functional_tests PRIVATE
  TOOL="$<TARGET_FILE:openvino_like_tool>"
  HAS_CUDA_PLUGIN=$<BOOL:${OVL_HAS_CUDA}>
  CPU_PLUGIN="$<TARGET_FILE:openvino_like_cpu_plugin>" NOT_A_PLUGIN="$<TARGET_FILE:openvino_like_io>")
add_dependencies(functional_tests openvino_like_tool)
gtest_discover_tests(functional_tests DISCOVERY_MODE PRE_TEST)

if(OVL_BUILD_SAMPLES)
  add_test(NAME samples.kv_cache COMMAND kv_cache)
endif()

# A plain program cannot link sanitised libraries.
if(OVL_SANITIZE)
  return()
endif()
# These two build the last commit from scratch, so they run only with `ctest -C Full`.
set(full_modes fetch pip_git)
set(modes archive plugin subdirectory fetch)
find_program(DPKG_SHLIBDEPS dpkg-shlibdeps)
if(DPKG_SHLIBDEPS)
  list(APPEND modes deb)
endif()
if(OVL_BUILD_PYTHON)
  list(APPEND modes wheel pip_git)
endif()
foreach(mode IN LISTS modes)
  set(when "")
  if(mode IN_LIST full_modes)
    set(when CONFIGURATIONS Full)
  endif()
  add_test(NAME packaging.${mode} ${when}
    COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/packaging_test.sh ${mode} ${PROJECT_SOURCE_DIR} ${PROJECT_BINARY_DIR}
            ${OVL_WARNINGS_AS_ERRORS} ${Python_EXECUTABLE})
  set_tests_properties(packaging.${mode} PROPERTIES TIMEOUT 1800 ENVIRONMENT CXX=${CMAKE_CXX_COMPILER})
endforeach()
