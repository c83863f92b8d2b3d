# Stops at once on a system that cannot build nearkin, and not at the first file that fails.
if(NOT CMAKE_SYSTEM_NAME STREQUAL "Linux")
  message(FATAL_ERROR "nearkin runs only on Linux. On Windows, build it in WSL.")
endif()
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 12)
  message(FATAL_ERROR
    "nearkin needs g++ 12 or later, and ${CMAKE_CXX_COMPILER} is ${CMAKE_CXX_COMPILER_VERSION}. "
    "Delete ${PROJECT_BINARY_DIR}, and see \"Older systems, or no root\" in docs/install.md.")
endif()
