#include "search/estimate.hpp"

#include <cmath>
#include <random>

namespace nearkin {
namespace {

double key_between(const Space& space, const Corpus& a, int i, const Corpus& b, int j,
                   std::span<double> values) {
  const int metric = space.metric;
  const RowFacts& x = a.facts[i];
  const RowFacts& y = b.facts[j];
  if (a.rows.is_sparse) {
    const double key =
        sparse_key(metric, space.width, false, a.rows.sparse_row(i), x, b.rows.sparse_row(j), y);
    return !std::isnan(key)
               ? key
               : disjoint_key(metric, space.width, disjoint_size(metric, space.width, x),
                              disjoint_size(metric, space.width, y));
  }
  const std::int64_t columns = a.rows.columns;
  a.rows.read(i, values.data());
  b.rows.read(j, values.data() + columns);
  if (has(metric, kSphere)) {
    return arc_between({values[0], values[1], x.norm}, {values[2], values[3], y.norm},
                       has(metric, kDegrees));
  }
  double total = 0;
  for (std::int64_t at = 0; at < columns; ++at) {
    total = combine(metric, total,
                    term(metric, operand(metric, values[at], x.mean),
                         operand(metric, values[columns + at], y.mean)));
  }
  return key_of_sum(metric, space.width, total, x.norm, y.norm);
}

}  // namespace

double estimate_edges(const Corpus& own, const Corpus& other, const Space& space,
                      const Store& store) {
  constexpr std::int64_t kValuesToRead = 1 << 26;
  constexpr std::int64_t kValuesForACacheMiss = 64;
  if (own.rows.is_on_device() || other.rows.is_on_device()) return 0;
  Array<double> values(own.rows.is_sparse ? 0 : 2 * own.rows.columns);
  std::mt19937_64 random;  // NOLINT: one input always gets one answer.
  double drawn = 0;
  double found = 0;
  for (std::int64_t read = 0; read < kValuesToRead; ++drawn, read += kValuesForACacheMiss) {
    const auto position = static_cast<std::int64_t>(random() % own.size());
    const int i = own.order[position];
    const int j = other.order[random() % other.size()];
    if (i == kNoRow || j == kNoRow || own.facts[i].label == other.facts[j].label ||
        !store.allows(j))
      continue;
    read += own.rows.length(i) + other.rows.length(j);
    found += key_between(space, own, i, other, j, values) <= *store.thresholds(position) ? 1 : 0;
  }
  if (found < 25) return 0;
  const double pairs = static_cast<double>(own.size()) * static_cast<double>(other.size());
  return (found - 3 * std::sqrt(found)) / drawn * pairs;
}

}  // namespace nearkin
