target_sources(nearkin PRIVATE projection.cpp sketch.cpp)
