#pragma once

#include "platform/prefetch.hpp"
#include "prepare/side.hpp"

namespace nearkin {

// Whether dense rows are so long that `prefetch` covers little of one.
inline bool has_long_rows(const Rows& rows) {
  return !rows.is_sparse && rows.columns >= 128 && rows.is_addressable();
}

// For a loop over the host rows of a slice, which lie anywhere in memory: starts to fetch the
// values of a row a little after `at`, and the place of one after that.
[[gnu::always_inline]] inline void fetch_ahead(const Slice& slice, std::int64_t at) {
  constexpr std::int64_t kAhead = 4;
  const Rows& rows = slice.side->rows;
  const int later = slice.row(std::min(at + 2 * kAhead, slice.count - 1));
  __builtin_prefetch(&slice.side->survey.facts[later]);
  if (!rows.is_addressable()) return;
  const int next = slice.row(std::min(at + kAhead, slice.count - 1));
  prefetch(rows.address(next), rows.length(next) * rows.value_bytes());
  if (has_long_rows(rows) && at + 1 < slice.count)
    prefetch_all(rows.address(slice.row(at + 1)), rows.columns * rows.value_bytes());
  if (!rows.is_sparse) return;
  __builtin_prefetch(&rows.offsets[later]);
  prefetch(rows.ids + rows.offsets[next], rows.length(next) * sizeof(int));
}

}  // namespace nearkin
