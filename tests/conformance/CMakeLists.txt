add_executable(ovl-conformance
  compare_test.cpp
  copy_property_test.cpp
  files_test.cpp
  main.cpp
  memory_test.cpp
  operation_test.cpp
  packed_test.cpp
  quantize_test.cpp
  rounding_test.cpp
  rows_test.cpp
  segments_test.cpp
  stream_test.cpp
  tensor_list_test.cpp)
target_link_libraries(ovl-conformance PRIVATE test_support fake_device)
target_compile_options(ovl-conformance PRIVATE -O1)
file(RELATIVE_PATH bin_to_lib ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
set_target_properties(ovl-conformance PROPERTIES INSTALL_RPATH $ORIGIN/${bin_to_lib})
install(TARGETS ovl-conformance COMPONENT conformance EXCLUDE_FROM_ALL)

# Usage: ovl_add_conformance(NAME ENVIRONMENT ARGUMENT...)
function(ovl_add_conformance name environment)
  add_test(NAME conformance.${name} COMMAND ovl-conformance ${ARGN})
  set_tests_properties(conformance.${name} PROPERTIES
    ENVIRONMENT "ASAN_OPTIONS=allocator_may_return_null=1;${environment}"
    SKIP_REGULAR_EXPRESSION "Not on this machine")
endfunction()

ovl_add_conformance(portable "" --device=CPU --portable)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64|arm64")
  set(instruction_sets NEON)
elseif(OVL_SANITIZE)
  set(instruction_sets AVX512 AVX2)
else()
  set(instruction_sets AVX512 AVX2 SSE4)
endif()
foreach(isa IN LISTS instruction_sets)
  ovl_add_conformance(${isa} OVL_CPU_ISA=${isa} --device=CPU)
  # The copies again, as if nothing fitted in the cache.
  ovl_add_conformance(${isa}.streaming "OVL_CPU_ISA=${isa};OVL_CPU_CACHE_BYTES=0" --device=CPU --gtest_filter=CopyProperty.*:Packed.*:Quantize.*:Rows.*)
endforeach()
ovl_add_conformance(fake "" --device=FAKE:0)
ovl_add_conformance(flat "" --device=FLAT:0 --fewer=8)
ovl_add_conformance(cuda "" --device=CUDA:0)
