# It links the CPU's kernels alone, so that it is quick to build for another processor.
add_executable(kernel_tests kernels_test.cpp)
target_link_libraries(kernel_tests PRIVATE nearkin_kernels GTest::gtest_main)
target_compile_options(kernel_tests PRIVATE -O1)
nearkin_add_test(kernels kernel_tests *)
