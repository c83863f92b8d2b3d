target_sources(nearkin PRIVATE axis_test.cpp checkpoint.cpp checkpoint_file.cpp disjoint.cpp edges.cpp estimate.cpp job.cpp
  nearness.cpp runner.cpp schedule.cpp store.cpp subtree.cpp traversal.cpp worker.cpp)
