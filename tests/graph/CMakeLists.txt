add_library(graph_reference OBJECT reference.cpp samples.cpp table.cpp)
target_include_directories(graph_reference PUBLIC ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(graph_reference PUBLIC nearkin fmt::fmt GTest::gtest)

add_executable(graph_tests
  every_kernel.cpp calls_test.cpp clusters_test.cpp cuda_memory_test.cpp errors_test.cpp
  hard_inputs_test.cpp join_test.cpp memory_test.cpp property_test.cpp small_test.cpp
  bounds_test.cpp maxima_test.cpp plan_test.cpp prepared_test.cpp schedule_test.cpp
  index_test.cpp allow_test.cpp tables_test.cpp pruning_test.cpp clustering_test.cpp
  bits_test.cpp forms_test.cpp sphere_test.cpp)
target_link_libraries(graph_tests PRIVATE graph_reference GTest::gtest_main)
nearkin_compile_quickly(graph_tests)

# One test per kernel, so that ctest lists those that this machine cannot run as skipped.
foreach(kernel cpu_amx cpu_vnni cpu_avx512 cpu_avx2 cpu_sdot cpu_portable cuda_wgmma cuda_mma
               opencl_mma opencl_dot8 opencl_portable opencl_hybrid)
  nearkin_add_test(graph_${kernel} graph_tests */${kernel})
endforeach()
nearkin_add_test(graph_any_kernel graph_tests -On/*)
