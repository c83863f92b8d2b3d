// From a spanning tree to its hierarchy, and from that to HDBSCAN's clusters.
#pragma once

#include "nearkin/clusters.hpp"

namespace nearkin {

constexpr std::int64_t kUsualClusterSize = 5;

// Sets `strengths`, and as each label a number below the number of rows. There are at least two.
Clusters cut_tree(const SpanningTree& tree, const ClusterOptions& clustering);

}  // namespace nearkin
