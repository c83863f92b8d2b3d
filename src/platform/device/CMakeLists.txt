target_sources(nearkin PRIVATE device.cpp)
