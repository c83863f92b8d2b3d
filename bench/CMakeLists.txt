add_executable(warm_call EXCLUDE_FROM_ALL warm_call.cpp)
target_link_libraries(warm_call PRIVATE nearkin)
