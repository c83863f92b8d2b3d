if(CMAKE_VERSION VERSION_LESS 3.25)
  message(FATAL_ERROR "nearkin needs CMake 3.25 or later, and this is ${CMAKE_VERSION}. "
                      "See \"Older systems, or no root\" in docs/install.md.")
endif()
cmake_minimum_required(VERSION 3.25)
# The command, the Python package and every kind of package take their version from this line.
project(nearkin VERSION 0.2.0 DESCRIPTION "Exact nearest-neighbour graphs" LANGUAGES CXX)

option(NEARKIN_CUDA "Build the CUDA back end if the toolkit is found" ON)
option(NEARKIN_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(NEARKIN_PYTHON "Build the Python module" OFF)

if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

include(cmake/Platform.cmake)
include(cmake/Cuda.cmake)
include(cmake/Dependencies.cmake)
include(cmake/Embed.cmake)

# A fused multiply-add rounds differently, and every device must give the same bytes.
add_compile_options("$<$<COMPILE_LANGUAGE:CXX>:-Wall;-Wextra;-ffp-contract=off;-fno-math-errno;-fno-trapping-math>")

add_library(nearkin STATIC)
add_library(nearkin::nearkin ALIAS nearkin)
target_compile_features(nearkin PUBLIC cxx_std_20)
target_include_directories(nearkin
  PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
  PRIVATE src)
target_link_libraries(nearkin PRIVATE TBB::tbb fmt::fmt Threads::Threads)

add_subdirectory(src/platform)
add_subdirectory(src/platform/device)

add_subdirectory(src/tuning)
add_subdirectory(src/corpus)
add_subdirectory(src/sketches)
add_subdirectory(src/planner)
add_subdirectory(src/search)
add_subdirectory(src/backends)
add_subdirectory(src/api)
add_subdirectory(src/ops)
add_subdirectory(src/graphs)

add_subdirectory(src/io)
add_subdirectory(cli)

add_subdirectory(bench)

include(cmake/Install.cmake)

if(NEARKIN_PYTHON)
  add_subdirectory(python)
endif()

if(NEARKIN_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()

include(cmake/Summary.cmake)
