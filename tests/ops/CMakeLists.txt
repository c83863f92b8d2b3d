nearkin_add_tests(opencl_tests opencl_runtime_test.cpp)
target_include_directories(opencl_tests SYSTEM PRIVATE ${OPENCL_INCLUDE_DIR})

nearkin_add_tests(ops_tests cases_test.cpp every_place.cpp property_test.cpp)
