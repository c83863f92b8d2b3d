nearkin_test_program(io_tests
  number_test.cpp sparse_text_test.cpp delimited_test.cpp delimited_doubt_test.cpp
  files_test.cpp)
nearkin_compile_quickly(io_tests)
nearkin_add_test(io io_tests *)

# fuzz/run links the targets with Clang. Compiling them here keeps them in step with the readers.
add_library(fuzz_sources OBJECT ../../fuzz/harness.cpp ../../fuzz/target.cpp)
target_include_directories(fuzz_sources PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_compile_definitions(fuzz_sources PRIVATE NEARKIN_FUZZ_TARGET=libsvm)
target_compile_options(fuzz_sources PRIVATE -O0)
target_link_libraries(fuzz_sources PRIVATE nearkin fmt::fmt)
