// The first pass over a matrix's values: it checks and measures each row, and finds the copies.
#pragma once

#include <limits>
#include <span>

#include "corpus/row_math.hpp"
#include "corpus/rows.hpp"

namespace nearkin {

// The arrays go by the caller's row numbers.
struct Survey {
  Array<RowFacts> facts;
  Array<std::uint64_t> hashes;  // Empty for rows on a device, whose copies are not looked for.
  Array<std::uint32_t> sort_keys;
  Array<RowSize> sizes;  // Of dense rows' coordinates about the centre.
  std::int64_t empty_rows = 0;
  bool has_negative = false;  // Known for sparse rows only.
};

// Throws for a value that is not finite or that the metric cannot take. Each row gets a label of
// its own. `in_lanes` is as for `sparse_key`.
Survey survey_rows(const Rows& rows, int metric, std::span<const double> centre,
                   bool in_lanes = false);

// Refuses a row whose largest magnitude is `peak`, if sums over it could overflow or vanish.
void check_range(const Rows& rows, int metric, std::int64_t row, double peak, double norm);

// Dense rows with one key are near enough in size to share a leaf's scale.
std::uint32_t scale_key(double peak);

constexpr std::int64_t kEveryCopy = std::numeric_limits<std::int64_t>::max();

// Checked rows that have no order yet.
struct CheckedRows {
  Rows rows;
  Survey survey;
  // The rows that take part, by their sort keys. Surplus copies do not.
  Array<int> kept;
  // For each row, itself or the last kept copy, whose list it gets.
  Array<int> stand_ins;
  std::int64_t repeated_rows = 0;

  std::int64_t size() const { return std::ssize(kept); }
  // The host memory of a corpus of `count` rows, at its peak.
  static std::size_t bytes(std::int64_t count, bool is_sparse) {
    return (is_sparse ? 80 : 92) * count;
  }
};

// Keeps the first `kept_copies` of equal rows. `labels` is empty or has one for each row; only
// rows with one label are then copies. With `id_limit`, which bounds the ids of sparse rows, rows
// that differ only in columns that no other row has are copies too.
CheckedRows set_copies_aside(Rows rows, Survey survey, std::span<const std::int64_t> labels,
                             std::int64_t kept_copies, int id_limit = 0);

}  // namespace nearkin
