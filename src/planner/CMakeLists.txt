target_sources(nearkin PRIVATE plan.cpp plan_dense.cpp plan_sparse.cpp)
