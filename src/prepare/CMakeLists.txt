target_sources(nearkin PRIVATE arrange.cpp ball.cpp cluster.cpp components.cpp directions.cpp
  plan.cpp plan_sparse.cpp projection.cpp row_math.cpp rows.cpp sketch.cpp survey.cpp)

# What uses these sums allows for their rounding, fused or not.
set_source_files_properties(directions.cpp TARGET_DIRECTORY nearkin
  PROPERTIES COMPILE_OPTIONS -ffp-contract=fast)
