nearkin_test_program(platform_tests control_groups_test.cpp numbers_test.cpp sorting_test.cpp
  strength_test.cpp)
target_compile_options(platform_tests PRIVATE -O0)
nearkin_add_test(platform platform_tests -Cuda*)

nearkin_test_program(thread_tests threads_test.cpp)
target_compile_options(thread_tests PRIVATE -O0)
nearkin_add_test(threads thread_tests *)

if(NEARKIN_HAS_CUDA)
  target_sources(platform_tests PRIVATE cuda_runtime_test.cpp)
  target_link_libraries(platform_tests PRIVATE CUDA::cudart_static)
  nearkin_add_test(cuda_runtime platform_tests CudaRuntime.*)
  nearkin_add_test(cuda_two_devices platform_tests CudaTwoDevices.*)
endif()
