target_sources(nearkin PRIVATE assembly.cpp call.cpp clusters.cpp collect.cpp graph.cpp index.cpp
  part.cpp request.cpp setup.cpp tier.cpp)
