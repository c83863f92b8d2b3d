target_sources(nearkin PRIVATE arrange.cpp ball.cpp cluster.cpp directions.cpp plan.cpp
  plan_sparse.cpp row_math.cpp rows.cpp sketch.cpp survey.cpp)

# No result depends on how these sums are rounded.
set_source_files_properties(directions.cpp TARGET_DIRECTORY nearkin
  PROPERTIES COMPILE_OPTIONS -ffp-contract=fast)
