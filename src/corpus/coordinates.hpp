// Reads checked host rows as coordinates, in which a metric's bounds hold: see math/metric.h.
#pragma once

#include <algorithm>
#include <span>

#include "corpus/rows.hpp"
#include "platform/prefetch.hpp"

namespace nearkin {

// Whether dense rows are so long that `prefetch` covers little of one.
inline bool has_long_rows(const Rows& rows) {
  return !rows.is_sparse && rows.columns >= 128 && rows.is_addressable();
}

struct Coordinates {
  const Rows& rows;
  std::span<const RowFacts> facts;
  int metric;

  std::int64_t size() const { return num_coordinates(metric, rows.columns); }
  // Writes all the coordinates of a dense or sparse row, less `centre`, which may be empty.
  void read(int row, std::span<const double> centre, std::span<double> values) const;

  // For a loop over rows that lie anywhere in memory: starts to fetch the values of a row a little
  // after `at`, and what `read` needs to know of one after that.
  [[gnu::always_inline]] void fetch_ahead(std::span<const int> chosen, std::size_t at) const {
    constexpr std::size_t kAhead = 6;
    const int later = chosen[std::min(at + 2 * kAhead, chosen.size() - 1)];
    if (rows.is_sparse || uses_unit_rows(metric)) __builtin_prefetch(&facts[later]);
    if (!rows.is_addressable()) return;
    const int next = chosen[std::min(at + kAhead, chosen.size() - 1)];
    prefetch(rows.address(next), rows.length(next) * rows.value_bytes());
    if (has_long_rows(rows) && at + 1 < chosen.size())
      prefetch_all(rows.address(chosen[at + 1]), rows.columns * rows.value_bytes());
    if (!rows.is_sparse) return;
    __builtin_prefetch(&rows.offsets[later]);
    prefetch(rows.ids + rows.offsets[next], rows.length(next) * sizeof(int));
  }
};

}  // namespace nearkin
