target_sources(nearkin PRIVATE blocks.cpp descent.cpp load.cpp worker.cpp
  dense/axis.cpp dense/bit_tiler.cpp dense/exact_tiler.cpp dense/filter_tiler.cpp
  dense/leaf_scan.cpp dense/seed.cpp dense/strip_filter.cpp dense/tiles.cpp
  sparse/index_scan.cpp sparse/inverted.cpp sparse/segment.cpp)

add_subdirectory(isa)
target_sources(nearkin PRIVATE $<TARGET_OBJECTS:nearkin_kernels>)
