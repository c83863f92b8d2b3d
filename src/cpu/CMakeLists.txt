target_sources(nearkin PRIVATE blocks.cpp exact_tiler.cpp executor.cpp filter_tiler.cpp inverted.cpp
  kernels_portable.cpp)

if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  target_sources(nearkin PRIVATE kernels_avx2.cpp kernels_vnni.cpp)
  set_source_files_properties(kernels_avx2.cpp TARGET_DIRECTORY nearkin
    PROPERTIES COMPILE_OPTIONS -mavx2)
  set_source_files_properties(kernels_vnni.cpp TARGET_DIRECTORY nearkin
    PROPERTIES COMPILE_OPTIONS "-mavx512vnni;-mavx512vl;-mavx512bw;-mavx512dq;-mprefer-vector-width=512")
endif()
