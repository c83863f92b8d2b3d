target_sources(nearkin PRIVATE
  binning.cpp cpu_engine.cpp device_engine.cpp opencl_kernels.cpp ops.cpp simd.cpp workspace.cpp)
target_link_libraries(nearkin PRIVATE hwy::hwy)
nearkin_embed(ops
  ../platform/device/opencl_dialect.cl kernels/histogram.cl kernels/minmax.cl kernels/outer.cl kernels/scan.cl
  kernels/sum.cl kernels/topk.cl kernels/values.cl kernels/wide.cl)

if(NEARKIN_HAS_CUDA)
  target_sources(nearkin PRIVATE cuda_kernels.cu cuda_scan.cu)
else()
  target_sources(nearkin PRIVATE cuda_absent.cpp)
endif()
