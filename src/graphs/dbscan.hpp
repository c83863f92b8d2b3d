// DBSCAN, and so also the components within a radius, which are its clusters for one sample.
#pragma once

#include "graphs/searcher.hpp"
#include "nearkin/clusters.hpp"

namespace nearkin {

// The first job. The corpus must keep one copy more than its k.
Goal dbscan_goal(std::int64_t rows, double limit, std::int64_t min_samples);

// Sets `core_rows`, and as each label some row of its cluster.
Clusters dbscan(Searcher& searcher, double limit, std::int64_t min_samples);

}  // namespace nearkin
