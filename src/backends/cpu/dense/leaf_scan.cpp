#include "backends/cpu/dense/leaf_scan.hpp"

#include <algorithm>

#include "platform/clones.hpp"
#include "tuning/constants.hpp"
#include "tuning/optimizations.hpp"

namespace nearkin::cpu {
namespace {

// `may_enter` for each row of a leaf, with the leaf's largest spreads. Returns whether any passes.
NEARKIN_VECTOR_CLONES bool mark_rows(const float* products, Demand demand, RowBound own,
                                     const Terms* terms, LeafBound leaf, int* __restrict marks) {
  int any = 0;
  for (int row = 0; row < leaf.rows; ++row) {
    const RowBound other{terms[row].half_square, 0, leaf.spread1, leaf.spread2, 0, 0};
    marks[row] = may_enter(products[row], demand, own, other) ? 1 : 0;
    any |= marks[row];
  }
  return any != 0;
}

}  // namespace

bool LeafScan::suits(Range a, std::int64_t b_leaf) const {
  const Plan& plan = scorer_.plan;
  if (!scorer_.has_few_queries || a.size() > tuning::kMostScanningQueries || plan.projection ||
      plan.space.product == kDifferences)
    return false;
  if (scorer_.allowed.empty() || plan.sketch_width < tuning::kLeastMaskedWidth) return true;
  // Few allowed rows are better rescored without any filter. The first strip stands for the leaf.
  const Range b = leaf_rows(scorer_.b, b_leaf);
  int allowed = 0;
  for (int at = 0; at < std::min(b.size(), kStripRows); ++at)
    allowed += scorer_.is_allowed(b.begin + at) ? 1 : 0;
  return allowed * a.size() > 1;
}

void LeafScan::run(Range a, std::int64_t b_leaf) {
  if (std::exchange(unpacked_, a) != a) plain_.unpack(scorer_.a, a);
  const std::int64_t first = b_leaf * kLeafRows;
  const LeafBound& leaf = scorer_.b.leaves[b_leaf];
  const float unit = 1 / (scorer_.a.leaves[a.begin / kLeafRows].steps * leaf.steps);
  scorer_.add_multiplied(std::int64_t{a.size()} * leaf.rows);
  alignas(64) std::array<float, kLeafRows> products;
  std::array<int, kLeafRows> marks;
  std::array<Candidate, kLeafRows> batch;
  for (auto i = static_cast<int>(a.begin); i < a.end; ++i) {
    scorer_.kernels.multiply_leaf(plain_.from(i - a.begin), scorer_.b.sketches_from(first), unit,
                                  products.data());
    if (!mark_rows(products.data(), scorer_.of_a.demand(i), scorer_.a.bounds[i],
                   &scorer_.b.terms[first], leaf, marks.data()))
      continue;
    std::size_t count = 0;
    for (int row = 0; row < leaf.rows; ++row) {
      if (marks[row] != 0 && scorer_.is_allowed(first + row))
        batch[count++] = {i, static_cast<int>(first + row), products[row]};
    }
    scorer_.consider(std::span(batch).first(count));
  }
}

}  // namespace nearkin::cpu
