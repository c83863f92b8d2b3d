# A project of its own, since the targets need Clang and only the readers. fuzz/run builds it.
cmake_minimum_required(VERSION 3.25)
project(nearkin_fuzz LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 20)
cmake_path(GET PROJECT_SOURCE_DIR PARENT_PATH root)
include(${root}/cmake/Dependencies.cmake)

add_compile_options(-O1 -g1 -fsanitize=fuzzer-no-link,address,undefined -fno-sanitize-recover=all)
add_link_options(-fsanitize=fuzzer,address,undefined)

add_library(nearkin STATIC harness.cpp)
target_include_directories(nearkin PUBLIC ${root}/include ${root}/src)
target_link_libraries(nearkin PUBLIC TBB::tbb fmt::fmt)
add_subdirectory(${root}/src/platform core)
add_subdirectory(${root}/src/io io)

foreach(name libsvm mtx delimited npy npz vectors unnamed)
  add_executable(${name} target.cpp)
  target_compile_definitions(${name} PRIVATE NEARKIN_FUZZ_TARGET=${name})
  target_link_libraries(${name} PRIVATE nearkin)
endforeach()
