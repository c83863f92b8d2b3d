target_sources(nearkin PRIVATE blocks.cpp exact_tiler.cpp executor.cpp filter_tiler.cpp horizons.cpp
  index_scan.cpp inverted.cpp kernels_portable.cpp lobes.cpp meetings.cpp panel_join.cpp panels.cpp
  pool.cpp seed.cpp segment.cpp strip_filter.cpp)

if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  target_sources(nearkin PRIVATE kernels_avx2.cpp kernels_avx512.cpp kernels_vnni.cpp)
  set(avx512 -mavx512vl -mavx512bw -mavx512dq -mprefer-vector-width=512)
  set_source_files_properties(kernels_avx2.cpp TARGET_DIRECTORY nearkin
    PROPERTIES COMPILE_OPTIONS "-mavx2;-mfma")
  set_source_files_properties(kernels_avx512.cpp TARGET_DIRECTORY nearkin
    PROPERTIES COMPILE_OPTIONS "${avx512}")
  set_source_files_properties(kernels_vnni.cpp TARGET_DIRECTORY nearkin
    PROPERTIES COMPILE_OPTIONS "${avx512};-mavx512vnni")
endif()
