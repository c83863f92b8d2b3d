target_sources(nearkin PRIVATE array.cpp equal_items.cpp host.cpp memory_meter.cpp names.cpp
  numbers.cpp option_names.cpp pages.cpp parallel.cpp radix_sort.cpp tidy_row.cpp)
