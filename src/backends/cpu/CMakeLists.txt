target_sources(nearkin PRIVATE blocks.cpp descent.cpp load.cpp worker.cpp
  dense/axis.cpp dense/exact_tiler.cpp dense/filter_tiler.cpp dense/seed.cpp dense/shortlist.cpp
  dense/strip_filter.cpp dense/tiles.cpp
  sparse/index_scan.cpp sparse/inverted.cpp sparse/segment.cpp
  isa/kernels_portable.cpp)

if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  target_sources(nearkin PRIVATE isa/kernels_avx2.cpp isa/kernels_avx512.cpp isa/kernels_vnni.cpp)
  set(avx512 -mavx512vl -mavx512bw -mavx512dq -mprefer-vector-width=512)
  set_source_files_properties(isa/kernels_avx2.cpp TARGET_DIRECTORY nearkin
    PROPERTIES COMPILE_OPTIONS "-mavx2;-mfma")
  set_source_files_properties(isa/kernels_avx512.cpp TARGET_DIRECTORY nearkin
    PROPERTIES COMPILE_OPTIONS "${avx512}")
  set_source_files_properties(isa/kernels_vnni.cpp TARGET_DIRECTORY nearkin
    PROPERTIES COMPILE_OPTIONS "${avx512};-mavx512vnni")
endif()
