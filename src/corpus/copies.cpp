#include <algorithm>
#include <atomic>
#include <bit>
#include <cstring>
#include <numeric>

#include "corpus/survey.hpp"
#include "platform/equal_items.hpp"
#include "platform/prefix.hpp"
#include "platform/radix_sort.hpp"
#include "tuning/optimizations.hpp"

namespace nearkin {
namespace {

constexpr std::int64_t kGrainRows = 1 << 12;

constexpr std::uint64_t kGoldenRatio = 0x9e3779b97f4a7c15U;

// Gives all columns that only one row has the same id, as for a one-hot id or a word that occurs
// once. Such a column adds the same term to each of its row's sums, whichever it is. So rows that
// are equal under these ids are equally far from every other row, bit for bit.
class LoneColumns {
 public:
  LoneColumns() = default;
  LoneColumns(const Rows& rows, int id_limit) : uses_(id_limit, 0) {
    parallel_for(rows.count, kGrainRows, [&](std::int64_t begin, std::int64_t end) {
      for (std::int64_t at = rows.offsets[begin]; at < rows.offsets[end]; ++at) {
        const std::atomic_ref uses(uses_[rows.ids[at]]);
        if (uses.load(std::memory_order_relaxed) < 2) ++uses;
      }
    });
  }

  int id_of(int id) const { return !uses_.empty() && uses_[id] == 1 ? kNoColumn : id; }

  // Hashes the rows that have any again, and counts them.
  std::int64_t rehash(const Rows& rows, std::span<std::uint64_t> hashes) const {
    std::atomic<std::int64_t> changed = 0;
    parallel_for(rows.count, kGrainRows, [&](std::int64_t begin, std::int64_t end) {
      std::int64_t own = 0;
      for (std::int64_t row = begin; row < end; ++row) {
        const std::span ids(rows.ids + rows.offsets[row], rows.length(row));
        if (std::ranges::none_of(ids, [&](int id) { return uses_[id] == 1; })) continue;
        ++own;
        hashes[row] = 0;
        for (std::int64_t at = rows.offsets[row]; at < rows.offsets[row + 1]; ++at) {
          const auto bits =
              std::bit_cast<std::uint64_t>(value_at(rows.values, rows.is_float64, at));
          hashes[row] = (std::rotl(hashes[row] ^ bits, 29) + id_of(rows.ids[at])) * kGoldenRatio;
        }
      }
      changed += own;
    });
    return changed;
  }

 private:
  Array<int> uses_;  // Counted only until there are two.
};

// By value, so that -0 equals 0.
bool are_equal(const Rows& rows, const LoneColumns& lone, int a, int b) {
  const std::int64_t length = rows.length(a);
  if (length != rows.length(b)) return false;
  if (length == 0) return true;
  if (rows.bits != nullptr) return std::ranges::equal(rows.bits_of(a), rows.bits_of(b));
  if (rows.is_sparse) {
    const int* ids = rows.ids + rows.offsets[a];
    if (!std::equal(ids, ids + length, rows.ids + rows.offsets[b],
                    [&](int x, int y) { return lone.id_of(x) == lone.id_of(y); }))
      return false;
  }
  if (rows.is_addressable() &&
      std::memcmp(rows.address(a), rows.address(b), length * rows.value_bytes()) == 0) {
    return true;
  }
  thread_local Array<double> values;
  values.resize(2 * length);
  rows.read(a, values.data());
  rows.read(b, values.data() + length);
  return std::equal(values.begin(), values.begin() + length, values.begin() + length);
}

EqualItems find_copies(const Rows& rows, const LoneColumns& lone, std::span<std::uint64_t> hashes,
                       std::span<const std::int64_t> labels, std::int64_t kept_copies) {
  if (hashes.empty() || !is_on(Optimization::copies)) {
    EqualItems none{Array<int>(rows.count)};
    std::iota(none.stand_ins.begin(), none.stand_ins.end(), 0);
    return none;
  }
  Array<std::uint64_t> mixed(labels.size());
  parallel_each(std::ssize(labels), kGrainRows, [&](std::int64_t row) {
    mixed[row] = hashes[row] ^ static_cast<std::uint64_t>(labels[row]) * kGoldenRatio;
  });
  return find_equal_items(labels.empty() ? hashes : mixed, kept_copies, [&](int a, int b) {
    return (labels.empty() || labels[a] == labels[b]) && are_equal(rows, lone, a, b);
  });
}

}  // namespace

CheckedRows set_copies_aside(Rows rows, Survey survey, std::span<const std::int64_t> labels,
                             std::int64_t kept_copies, int id_limit) {
  EqualItems copies = find_copies(rows, {}, survey.hashes, labels, kept_copies);
  // Only many columns can make many rows differ.
  if (id_limit > rows.count / 16 && kept_copies < rows.count && is_on(Optimization::lone_columns)) {
    const LoneColumns lone(rows, id_limit);
    const std::int64_t changed = lone.rehash(rows, survey.hashes);
    count(Optimization::lone_columns, changed);
    if (changed > kept_copies)
      copies.stand_ins = find_copies(rows, lone, survey.hashes, labels, kept_copies).stand_ins;
  }
  Array<int> kept =
      indices_where(rows.count, [&](std::int64_t row) { return copies.stand_ins[row] == row; });
  if (!survey.sort_keys.empty()) sort_indices(kept, [&](int row) { return survey.sort_keys[row]; });
  count(Optimization::copies, rows.count - std::ssize(kept));
  survey.sort_keys = {};
  return {std::move(rows), std::move(survey), std::move(kept), std::move(copies.stand_ins),
          copies.repeats};
}

}  // namespace nearkin
