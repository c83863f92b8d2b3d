target_sources(nearkin PRIVATE resident.cpp)
if(NOT NEARKIN_HAS_CUDA)
  target_sources(nearkin PRIVATE absent.cpp)
  return()
endif()

target_sources(nearkin PRIVATE allocator.cpp device_scope.cpp kernels.cpp runtime.cpp table.cu)

# `wgmma` exists only on the target sm_90a, which runs on no other generation.
add_library(nearkin_hopper OBJECT filter_wgmma.cu)
set_target_properties(nearkin_hopper PROPERTIES CUDA_ARCHITECTURES OFF)
target_compile_options(nearkin_hopper PRIVATE -gencode=arch=compute_90a,code=sm_90a)
target_include_directories(nearkin_hopper PRIVATE ../.. ${PROJECT_SOURCE_DIR}/include)
target_sources(nearkin PRIVATE $<TARGET_OBJECTS:nearkin_hopper>)
target_link_libraries(nearkin PRIVATE CUDA::cudart_static)
