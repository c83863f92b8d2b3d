target_sources(nearkin PRIVATE registry.cpp target.cpp)

add_subdirectory(cpu)
add_subdirectory(gpu)
add_subdirectory(cuda)
add_subdirectory(opencl)
