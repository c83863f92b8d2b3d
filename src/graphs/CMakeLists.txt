target_sources(nearkin PRIVATE both_ways.cpp fuzzy.cpp graphs.cpp)
