nearkin_add_tests(io_tests number_test.cpp sparse_text_test.cpp delimited_test.cpp files_test.cpp)
nearkin_compile_quickly(io_tests)
