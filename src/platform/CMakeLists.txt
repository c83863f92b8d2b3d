target_sources(nearkin PRIVATE array.cpp host.cpp memory_meter.cpp names.cpp numbers.cpp pages.cpp parallel.cpp
  option_names.cpp radix_sort.cpp)
