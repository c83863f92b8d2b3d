target_sources(nearkin PRIVATE form.cpp plan.cpp plan_dense.cpp plan_sparse.cpp)
