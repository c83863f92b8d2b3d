target_sources(nearkin PRIVATE backends.cpp checkpoint.cpp collect.cpp disjoint.cpp engine.cpp
  graph.cpp request.cpp runner.cpp schedule.cpp)
