nearkin_add_tests(opencl_tests opencl_runtime_test.cpp)
target_include_directories(opencl_tests SYSTEM PRIVATE ${OPENCL_INCLUDE_DIR})
