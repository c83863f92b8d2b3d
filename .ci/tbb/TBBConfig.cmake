# Lets find_package(TBB) find the stand-in that ThreadSanitizer's build uses: see threads.hpp.
if(NOT TARGET TBB::tbb)
  add_library(TBB::tbb INTERFACE IMPORTED)
  target_include_directories(TBB::tbb INTERFACE ${CMAKE_CURRENT_LIST_DIR})
endif()
