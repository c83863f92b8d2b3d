// Butina's clusters, in the order of RDKit without reordering.
#pragma once

#include "graphs/searcher.hpp"
#include "nearkin/clusters.hpp"

namespace nearkin {

// The corpus must keep one copy of each row. Each row's label is the row at its cluster's centre.
Clusters butina(Searcher& searcher, double limit);

}  // namespace nearkin
