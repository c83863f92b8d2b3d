target_sources(nearkin PRIVATE arrange.cpp plan.cpp plan_sparse.cpp row_math.cpp rows.cpp
  sketch.cpp survey.cpp)
