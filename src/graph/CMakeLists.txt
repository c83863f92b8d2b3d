target_sources(nearkin PRIVATE assembly.cpp backends.cpp checkpoint.cpp checkpoint_file.cpp
  collect.cpp disjoint.cpp engine.cpp graph.cpp prepared.cpp request.cpp runner.cpp schedule.cpp)
