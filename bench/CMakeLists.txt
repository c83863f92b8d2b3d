add_executable(warm_call EXCLUDE_FROM_ALL warm_call.cpp)
target_link_libraries(warm_call PRIVATE nearkin)

if(NEARKIN_HAS_CUDA)
  add_executable(ops_gpu EXCLUDE_FROM_ALL ops_gpu.cpp ops_cub.cu)
  target_include_directories(ops_gpu PRIVATE ${PROJECT_SOURCE_DIR}/src)
  target_link_libraries(ops_gpu PRIVATE nearkin fmt::fmt CUDA::cudart_static)
endif()
