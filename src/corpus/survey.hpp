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
  Array<std::uint64_t> hashes;     // Empty for rows on a device, whose copies are not looked for.
  Array<std::uint32_t> sort_keys;  // They may be left out: see `SurveyTask`.
  Array<std::uint32_t> norm_keys;  // So may these, which rise with the norm about the centre.
  std::int64_t empty_rows = 0;
  bool has_negative = false;  // Known for sparse rows only.
};

struct SurveyTask {
  int metric;
  std::span<const double> centre = {};  // A dense row's sort key goes by its size about this.
  bool in_lanes = false;                // See `sparse_key`.
  bool wants_sort_keys = true;          // Rows that will get an order of nearness need none.
  bool wants_norm_keys = false;         // Only beside the sort keys of dense rows.
};

// Throws for a value that is not finite or that the metric cannot take. Each row gets a label of
// its own.
Survey survey_rows(const Rows& rows, const SurveyTask& task);

// Refuses a row whose largest magnitude is `peak`, if sums over it could overflow or vanish.
void check_range(const Rows& rows, int metric, std::int64_t row, double peak, double norm);

// Dense rows with one key are near enough in size to share a leaf's scale.
std::uint32_t scale_key(double peak);

constexpr std::int64_t kEveryCopy = std::numeric_limits<std::int64_t>::max();

// Checked rows that have no order yet.
struct CheckedRows {
  Rows rows;
  Survey survey;
  // The rows that take part, by their sort keys if they have any. Surplus copies do not.
  Array<int> kept;
  // For each row, itself or the last kept copy, whose list it gets.
  Array<int> stand_ins;
  std::int64_t repeated_rows = 0;

  std::int64_t size() const { return std::ssize(kept); }
  // The host memory of a corpus of `count` rows, at its peak.
  static std::size_t bytes(std::int64_t count) { return 80 * count; }
};

// Keeps the first `kept_copies` of equal rows. `labels` is empty or has one for each row; only
// rows with one label are then copies. With `id_limit`, which bounds the ids of sparse rows, rows
// that differ only in columns that no other row has are copies too.
CheckedRows set_copies_aside(Rows rows, Survey survey, std::span<const std::int64_t> labels,
                             std::int64_t kept_copies, int id_limit = 0);

}  // namespace nearkin
