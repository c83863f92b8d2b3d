target_sources(nearkin PRIVATE api.cpp kernels.cpp probe.cpp program.cpp runtime.cpp strength.cpp)
target_include_directories(nearkin SYSTEM PRIVATE ${OPENCL_INCLUDE_DIR} ${XXHASH_INCLUDE_DIR})
target_link_libraries(nearkin PRIVATE ${CMAKE_DL_LIBS})

set(math ../../math)
set(kernels ../gpu/kernels)
nearkin_embed(graph
  ../../platform/device/opencl_dialect.cl
  ${math}/axis.h ${math}/boxes.h ${math}/bound.h ${math}/dialect.h ${math}/filter.h ${math}/list.h
  ${math}/metric.h ${math}/sphere.h
  ${kernels}/exact.cl ${kernels}/filter_tiles.cl ${kernels}/lists.cl ${kernels}/product_mma.cl
  ${kernels}/product_plain.cl ${kernels}/records.h ${kernels}/rescore.cl ${kernels}/sift.cl
  ${kernels}/sketch.cl ${kernels}/sort_pairs.cl ${kernels}/fronts.cl ${kernels}/descent.cl ${kernels}/mma.cl
  ${kernels}/gather.cl ${kernels}/gather_mma.cl ${kernels}/gather_plain.cl)
