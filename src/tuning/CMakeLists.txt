target_sources(nearkin PRIVATE optimizations.cpp)
