target_sources(nearkin PRIVATE api.cpp probe.cpp program.cpp runtime.cpp)
target_include_directories(nearkin SYSTEM PRIVATE ${OPENCL_INCLUDE_DIR} ${XXHASH_INCLUDE_DIR})
target_link_libraries(nearkin PRIVATE ${CMAKE_DL_LIBS})
