nearkin_test_program(io_tests
  number_test.cpp sparse_text_test.cpp delimited_test.cpp files_test.cpp)
nearkin_compile_quickly(io_tests)
nearkin_add_test(io io_tests *)
