// Orders that keep near rows together, so that thresholds are tight after a few tiles and far nodes
// can be left out. No result depends on the order, so nothing here has to be exact. The rows are on
// the host, and each function returns an `Arrangement::order` of the kept ones.
#pragma once

#include "corpus/survey.hpp"

namespace nearkin {

// For few columns: a k-d tree's order, cut where the nodes of `SmallBoxes` meet.
Array<int> order_by_columns(const CheckedRows& checked, int metric);

// For many:
//
//   rows -> leading principal components -> k-means, again and again -> halved, down to leaves
//
// Rows are also halved within a leaf, down to `strip_rows`. Large groups are kept apart.
Array<int> order_by_cluster(const CheckedRows& checked, int metric, bool has_groups,
                            int strip_rows);
// Its working memory.
std::size_t cluster_bytes(std::int64_t rows, std::int64_t columns);

// For rows that stay by size: sorts each leaf by `Survey::norm_keys`, so that adjacent rows have
// like limits in the filter. A sort across leaves would slow wide noise.
Array<int> order_leaves_by_norm(const CheckedRows& checked);

// The order of the `Arrangement::positions` that an earlier job found for these rows. Any numbers
// give some order.
Array<int> order_as_before(const CheckedRows& checked, std::span<const int> positions);

}  // namespace nearkin
