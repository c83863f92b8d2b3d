# The kernels need no library, so that they can be built and tested on their own.
add_library(nearkin_kernels OBJECT usable.cpp kernels_portable.cpp)
target_include_directories(nearkin_kernels PUBLIC
  ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src)

function(nearkin_add_kernels file)
  target_sources(nearkin_kernels PRIVATE ${file})
  set_source_files_properties(${file} PROPERTIES COMPILE_OPTIONS "${ARGN}")
endfunction()

if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  set(avx512 -mavx512vl -mavx512bw -mavx512dq -mprefer-vector-width=512)
  nearkin_add_kernels(kernels_avx2.cpp -mavx2 -mfma)
  nearkin_add_kernels(kernels_avx512.cpp ${avx512})
  nearkin_add_kernels(kernels_vnni.cpp ${avx512} -mavx512vnni)
elseif(CMAKE_SYSTEM_PROCESSOR STREQUAL aarch64)
  nearkin_add_kernels(kernels_sdot.cpp -march=armv8.2-a+dotprod)
endif()
