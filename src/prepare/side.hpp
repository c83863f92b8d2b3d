// One matrix of a job, checked and measured, with its rows in the order of the work.
#pragma once

#include <limits>
#include <span>

#include "platform/device/device.hpp"
#include "platform/radix_sort.hpp"
#include "prepare/row_math.hpp"
#include "prepare/rows.hpp"

namespace nearkin {

// What a first pass over the values finds. The arrays go by the caller's row numbers.
struct Survey {
  Array<RowFacts> facts;
  Array<std::uint64_t> hashes;  // Empty for rows on a device, whose copies are not looked for.
  Array<std::uint32_t> sort_keys;
  Array<RowSize> sizes;  // Of dense rows in sketch space, before prescaling.
  double peak = 0;       // The largest coordinate in sketch space, before prescaling.
  std::int64_t longest_row = 0;
  std::int64_t empty_rows = 0;
  bool has_negative = false;  // Known for sparse rows only.
};

// Throws for a value that is not finite or is out of range. Each row gets a label of its own.
Survey survey_rows(const Rows& rows, int metric, std::span<const double> centre);

// Refuses a row whose largest magnitude is `peak`, if sums over it could overflow or vanish.
void check_range(const Rows& rows, int metric, std::int64_t row, double peak, double norm);

// Dense rows with one key are near enough in size to share a panel's scale.
std::uint32_t scale_key(double peak);

constexpr std::int64_t kEveryCopy = std::numeric_limits<std::int64_t>::max();

struct ReadyPanels;

struct Side {
  Rows rows;
  Survey survey;
  // The rows that take part. A row's place in here is its *position*.
  Array<int> order;
  // For each row, the position of the list that it gets: a surplus copy has the last kept copy's.
  Array<int> positions;
  std::int64_t repeated_rows = 0;
  bool is_clustered = false;  // Whether the order keeps near rows together.
  device::Buffer sent;  // Empty, or a copy of dense rows from which a device takes its blocks.
  std::shared_ptr<const ReadyPanels> ready;  // Null, or made with the plan as it stands.

  std::int64_t size() const { return std::ssize(order); }
  const RowFacts& facts_at(std::int64_t position) const { return survey.facts[order[position]]; }
  // The host memory of all this, at its peak.
  std::size_t bytes() const { return rows.copied_bytes + (rows.is_sparse ? 80 : 92) * rows.count; }
};

// Sets aside all but the first `kept_copies` of equal rows, and orders the rest. `groups` is empty
// or has a label per row; only rows with one label are then copies.
Side arrange(Rows rows, Survey survey, std::span<const std::int64_t> groups,
             std::int64_t kept_copies);

// Moves the row at position `sorted[n].index` to position n.
void reorder(Side& side, std::span<const Ranked> sorted);

// Orders dense rows in short strips of one group and like norms, and shuffles the strips. The pairs
// within a group, which pass a filter only to be dropped, then lie in few places, and neighbouring
// rows have like limits. Any run of rows still samples all groups, and so gives good thresholds.
void deal_groups(Side& side, std::span<const std::int64_t> groups);

// Consecutive positions of a side.
struct Slice {
  const Side* side = nullptr;
  std::int64_t begin = 0;
  std::int64_t count = 0;

  int row(std::int64_t at) const { return side->order[begin + at]; }
  const RowFacts& facts(std::int64_t at) const { return side->facts_at(begin + at); }
  std::int64_t entries() const;
};

}  // namespace nearkin
