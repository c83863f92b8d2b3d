target_sources(nearkin PRIVATE store.cpp)
