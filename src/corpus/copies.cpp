#include <algorithm>
#include <cstring>
#include <numeric>

#include "corpus/survey.hpp"
#include "platform/equal_items.hpp"
#include "platform/radix_sort.hpp"
#include "tuning/optimizations.hpp"

namespace nearkin {
namespace {

constexpr std::int64_t kGrainRows = 1 << 12;

// By value, so that -0 equals 0.
bool are_equal(const Rows& rows, int a, int b) {
  const std::int64_t length = rows.length(a);
  if (length != rows.length(b)) return false;
  if (length == 0) return true;
  if (rows.is_sparse) {
    const int* ids = rows.ids + rows.offsets[a];
    if (!std::equal(ids, ids + length, rows.ids + rows.offsets[b])) return false;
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

EqualItems find_copies(const Rows& rows, std::span<std::uint64_t> hashes,
                       std::span<const std::int64_t> labels, std::int64_t kept_copies) {
  if (hashes.empty() || !is_on(Optimization::copies)) {
    EqualItems none{Array<int>(rows.count)};
    std::iota(none.stand_ins.begin(), none.stand_ins.end(), 0);
    return none;
  }
  constexpr std::uint64_t kGoldenRatio = 0x9e3779b97f4a7c15U;
  parallel_for(std::ssize(labels), kGrainRows, [&](std::int64_t begin, std::int64_t end) {
    for (std::int64_t row = begin; row < end; ++row)
      hashes[row] ^= static_cast<std::uint64_t>(labels[row]) * kGoldenRatio;
  });
  return find_equal_items(hashes, kept_copies, [&](int a, int b) {
    return (labels.empty() || labels[a] == labels[b]) && are_equal(rows, a, b);
  });
}

}  // namespace

CheckedRows set_copies_aside(Rows rows, Survey survey, std::span<const std::int64_t> labels,
                             std::int64_t kept_copies) {
  EqualItems copies = find_copies(rows, survey.hashes, labels, kept_copies);
  constexpr std::uint32_t kSurplus = 0xffffffffU;
  const Array<Ranked> sorted = sort_by_key(rows.count, [&](std::int64_t row) {
    return copies.stand_ins[row] == row ? survey.sort_keys[row] : kSurplus;
  });
  Array<int> kept(std::ranges::lower_bound(sorted, kSurplus, {}, &Ranked::key) - sorted.begin());
  parallel_for(std::ssize(kept), kGrainRows, [&](std::int64_t begin, std::int64_t end) {
    for (std::int64_t at = begin; at < end; ++at) kept[at] = sorted[at].index;
  });
  count(Optimization::copies, rows.count - std::ssize(kept));
  survey.sort_keys = {};
  return {std::move(rows), std::move(survey), std::move(kept), std::move(copies.stand_ins),
          copies.repeats};
}

}  // namespace nearkin
