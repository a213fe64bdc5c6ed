# These take minutes and many gibibytes, so they run only with `ctest -C Full -L large`.
ovl_add_tests(large_tests files_test.cpp soak_test.cpp)
set_target_properties(large_tests PROPERTIES EXCLUDE_FROM_ALL ON)
add_test(NAME large.files_and_soak CONFIGURATIONS Full COMMAND large_tests)
add_test(NAME large.tensors CONFIGURATIONS Full COMMAND ovl-conformance --device=CPU --large)
set_tests_properties(large.files_and_soak large.tensors PROPERTIES LABELS large RUN_SERIAL ON TIMEOUT 1800)
