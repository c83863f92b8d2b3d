// Sparse rows that share no column. Their key depends on one number of each, its *rank*, so the
// nearest of them are read off a list sorted by rank, and the back ends never see such pairs.
#pragma once

#include "join/store.hpp"

namespace nearkin {

// Lowers each position's threshold to a key that k rows of `corpus` are sure to reach.
// It does not hold for rows in groups.
void seed_thresholds(const Side& queries, const Side& corpus, const Space& space, const Goal& goal,
                     std::span<double> thresholds);

// Offers the lists in `store` the rows of `corpus` that share no column with their own.
void add_disjoint(const Side& queries, const Side& corpus, const Space& space, Store& store,
                  const Monitor& monitor);

}  // namespace nearkin
