target_sources(nearkin PRIVATE blocks.cpp filter.cpp hybrid.cpp keeper.cpp marker.cpp rounds.cpp
  sketches.cpp worker.cpp workspace.cpp)
