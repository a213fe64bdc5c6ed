add_library(fuzz_targets STATIC dlpack.cpp files.cpp views.cpp)
ovl_use_sources(fuzz_targets)
target_link_libraries(fuzz_targets PUBLIC test_support fake_device)
target_compile_options(fuzz_targets PRIVATE -O1)

ovl_add_tests(fuzz_replay replay_test.cpp)
target_link_libraries(fuzz_replay PRIVATE fuzz_targets)
add_test(NAME fuzz.replay COMMAND fuzz_replay)

# Outside the fuzz preset it is never built, but clang-tidy still sees it.
add_executable(ovl-fuzz EXCLUDE_FROM_ALL libfuzzer.cpp)
target_link_libraries(ovl-fuzz PRIVATE fuzz_targets)
target_link_options(ovl-fuzz PRIVATE -fsanitize=fuzzer)
