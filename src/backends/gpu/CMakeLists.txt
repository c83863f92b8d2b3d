target_sources(nearkin PRIVATE
  blocks.cpp cluster.cpp executor.cpp filter.cpp hybrid.cpp joiner.cpp sketches.cpp sweep.cpp)
