// A counter and an off switch for each optimisation, so that a test can see it run and a benchmark
// can price it. None changes a result. They hold for the whole process, and are no user's options:
// `NEARKIN_OFF=axes,mixing` in the environment switches those off.
#pragma once

#include <cstdint>

namespace nearkin {

// Each comment says what is counted.
enum class Optimization : std::uint8_t {
  copies,           // Rows set aside as surplus copies.
  lone_columns,     // Sparse rows that were compared without the columns that only they have.
  packing,          // Matrices of 0 and 1 that were to be packed.
  sparse_form,      // Dense matrices that were made sparse.
  ranked_ties,      // Plans whose filter tells tied rows of bits apart.
  tree,             // Rows put in order by cluster.
  box_route,        // Rows that descended a tree of small boxes.
  boxes,            // Pairs of nodes parted by their boxes or labels.
  axes,             // Pairs of branches, or of larger nodes, parted along an axis.
  leaf_axes,        // Tiles tested along an axis.
  gathering,        // Tiles whose rows were gathered after that test.
  spilling,         // Hits of gathered rows that went to a spare segment.
  near_first,       // Tiles taken ahead of their branches.
  seeding,          // Pairs rescored ahead of the others, for looking nearest; on a GPU, sifted.
  mixing,           // Plans that mix columns.
  short_sums,       // Plans whose products are first added in 16 bits.
  sorted_norms,     // Plans that sort the rows of each leaf by norm.
  projection,       // Tiles tested by their projection first.
  exact_fallback,   // Strips or rounds that went to the exact kernel as too much passed the filter.
  maxima,           // Sparse rows tested against the maxima of several rows first.
  counted_overlap,  // Threads that read Jaccard keys off the inverted index's products.
  sparse_seeds,     // Sparse rows whose thresholds started from the shortest rows.
  sorted_pairs,     // Pairs sorted for the cache before a device rescored them.
  long_rows,        // Sparse rows that a device could read in runs, beside far shorter ones.
  few_queries,      // Joins of so few queries that they drew no axes and took no seeds.
  leaf_scans,       // Tiles in which each of those queries met the whole leaf at once.
  allowed_subsets,  // Allowed rows that were loaded apart from the others.
  direct_pairs,     // Pairs that passed by the filter, as their strip had few allowed rows.
  outlets,          // Lists that went from a device to the result, past the store.
  loading_ahead,    // Blocks loaded beside a join.
};

// `tree`, `axes`, `gathering` and `allowed_subsets` can be forced where they would not pay, so that
// small tests reach them.
enum class Switch : std::uint8_t { on, off, forced };

bool is_on(Optimization optimization);
bool is_forced(Optimization optimization);
void switch_to(Optimization optimization, Switch position);

void count(Optimization optimization, std::int64_t amount = 1);
std::int64_t count_of(Optimization optimization);

// Whether it is on, in which case `amount` is counted.
bool use(Optimization optimization, std::int64_t amount = 1);

}  // namespace nearkin
