target_sources(nearkin PRIVATE bits.cpp box_tree.cpp coordinates.cpp copies.cpp corpus.cpp
  order/clusters.cpp order/columns.cpp order/components.cpp order/directions.cpp order/k_means.cpp
  order/norms.cpp row_math.cpp rows.cpp sample.cpp stack.cpp survey.cpp tree.cpp)

# No result depends on these products, and the bound on a projection's rounding covers fused ones.
set_source_files_properties(order/directions.cpp TARGET_DIRECTORY nearkin
  PROPERTIES COMPILE_OPTIONS -ffp-contract=fast)
