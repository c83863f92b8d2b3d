target_sources(nearkin PRIVATE
  blocks.cpp executor.cpp filter.cpp hybrid.cpp joiner.cpp resident.cpp sketches.cpp sweep.cpp)
