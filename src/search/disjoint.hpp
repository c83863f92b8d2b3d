// Sparse rows that share no column. Their key depends on one number of each, its *size*, so the
// nearest of them are read off a list sorted by size, and the back ends never see such pairs.
#pragma once

#include "search/store.hpp"

namespace nearkin {

// Lowers each position's threshold to a key that k rows of `corpus` are sure to reach.
// It does not hold for rows in groups, nor under a mask.
void seed_thresholds(const Corpus& queries, const Corpus& corpus, const Space& space,
                     const Goal& goal, std::span<double> thresholds);

// Offers the lists in `store` the rows of `corpus` that share no column with their own.
void add_disjoint(const Corpus& queries, const Corpus& corpus, const Space& space, Store& store,
                  const Monitor& monitor);

}  // namespace nearkin
