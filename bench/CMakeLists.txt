add_executable(warm_call EXCLUDE_FROM_ALL warm_call.cpp)
target_link_libraries(warm_call PRIVATE nearkin)

# Its rival is CUB 3.0, whose calls the toolkits before 13.0 do not all have.
if(NEARKIN_HAS_CUDA AND CUDAToolkit_VERSION VERSION_GREATER_EQUAL 13.0)
  add_executable(ops_gpu EXCLUDE_FROM_ALL ops_gpu.cpp ops_cub.cu)
  target_include_directories(ops_gpu PRIVATE ${PROJECT_SOURCE_DIR}/src)
  target_link_libraries(ops_gpu PRIVATE nearkin fmt::fmt CUDA::cudart_static)
endif()

if(NEARKIN_HAS_CUDA)
  add_executable(wgmma_ceiling EXCLUDE_FROM_ALL wgmma_ceiling.cu)
  set_target_properties(wgmma_ceiling PROPERTIES CUDA_ARCHITECTURES OFF)
  target_compile_options(wgmma_ceiling PRIVATE -gencode=arch=compute_90a,code=sm_90a)
  target_include_directories(wgmma_ceiling PRIVATE ${PROJECT_SOURCE_DIR}/src)
endif()
