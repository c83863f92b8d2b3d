target_sources(nearkin PRIVATE pending.cpp)
