if(NOT NEARKIN_HAS_CUDA)
  target_sources(nearkin PRIVATE absent.cpp)
  return()
endif()

target_sources(nearkin PRIVATE runtime.cpp kernels.cu)
target_link_libraries(nearkin PRIVATE CUDA::cudart_static)
