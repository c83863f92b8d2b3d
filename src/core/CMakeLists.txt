target_sources(nearkin PRIVATE array.cpp host.cpp names.cpp numbers.cpp parallel.cpp)
