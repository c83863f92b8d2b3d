#include <algorithm>
#include <atomic>
#include <bit>
#include <cstring>

#include "platform/parallel.hpp"
#include "platform/radix_sort.hpp"
#include "prepare/side.hpp"

namespace nearkin {
namespace {

constexpr std::int64_t kGrainRows = 1 << 12;
constexpr std::uint64_t kGoldenRatio = 0x9e3779b97f4a7c15U;

bool are_equal(const Rows& rows, int a, int b, Array<double>& scratch) {
  const std::int64_t length = rows.length(a);
  if (length != rows.length(b)) return false;
  if (rows.is_sparse) {
    const int* ids = rows.ids + rows.offsets[a];
    if (!std::equal(ids, ids + length, rows.ids + rows.offsets[b])) return false;
  }
  if (rows.is_addressable() && length > 0) {
    return std::memcmp(rows.address(a), rows.address(b), length * rows.value_bytes()) == 0;
  }
  scratch.resize(2 * length);
  rows.read(a, scratch.data());
  rows.read(b, scratch.data() + length);
  return std::equal(scratch.begin(), scratch.begin() + length, scratch.begin() + length);
}

// For each row, itself or the last kept copy that stands in for it.
Array<int> find_stand_ins(Side& side, std::span<const std::int64_t> groups,
                          std::int64_t kept_copies) {
  const std::int64_t count = side.rows.count;
  Array<int> stand_ins(count);
  Array<std::uint64_t>& hashes = side.survey.hashes;
  parallel_for(count, kGrainRows, [&](std::int64_t begin, std::int64_t end) {
    for (std::int64_t row = begin; row < end; ++row) {
      stand_ins[row] = static_cast<int>(row);
      if (groups.empty() || hashes.empty()) continue;
      hashes[row] ^= static_cast<std::uint64_t>(groups[row]) * kGoldenRatio;
    }
  });
  if (hashes.empty()) return stand_ins;
  // Each byte of the key is a pass of the sort, so it has no more than keep most rows apart.
  const int shift = count <= 1 << 13 ? 48 : count <= 1 << 21 ? 40 : 32;
  const Array<Ranked> sorted = sort_by_key(
      count, [&](std::int64_t row) { return static_cast<std::uint32_t>(hashes[row] >> shift); });

  std::atomic<std::int64_t> repeated = 0;
  parallel_for(count, kGrainRows, [&](std::int64_t begin, std::int64_t end) {
    struct Original {
      int last_kept;
      std::int64_t copies;
    };
    std::vector<Original> originals;  // Of the current run of one key; nearly always just one.
    Array<double> scratch;
    std::int64_t copies = 0;
    std::int64_t at = begin;
    while (at > 0 && at < end && sorted[at].key == sorted[at - 1].key) ++at;
    for (const std::int64_t first = at; first < end && at < count; ++at) {
      if (at == first || sorted[at].key != sorted[at - 1].key) {
        if (at >= end) break;
        originals.clear();
      }
      const int row = sorted[at].index;
      const auto match = std::ranges::find_if(originals, [&](const Original& original) {
        const int other = original.last_kept;
        return hashes[row] == hashes[other] && (groups.empty() || groups[row] == groups[other]) &&
               are_equal(side.rows, row, other, scratch);
      });
      if (match == originals.end()) {
        originals.push_back({row, 1});
        continue;
      }
      ++copies;
      if (match->copies++ < kept_copies) match->last_kept = row;
      stand_ins[row] = match->last_kept;
    }
    repeated += copies;
  });
  side.repeated_rows = repeated;
  return stand_ins;
}

}  // namespace

Side arrange(Rows rows, Survey survey, std::span<const std::int64_t> groups,
             std::int64_t kept_copies) {
  Side side;
  side.rows = std::move(rows);
  side.survey = std::move(survey);
  const std::int64_t count = side.rows.count;
  const Array<int> stand_ins = find_stand_ins(side, groups, kept_copies);

  constexpr std::uint32_t kSurplus = 0xffffffffU;
  const Array<Ranked> sorted = sort_by_key(count, [&](std::int64_t row) {
    return stand_ins[row] == row ? side.survey.sort_keys[row] : kSurplus;
  });
  const auto surplus = std::ranges::lower_bound(sorted, kSurplus, {}, &Ranked::key);
  side.order.resize(surplus - sorted.begin());
  side.positions.resize(count);
  parallel_for(side.size(), kGrainRows, [&](std::int64_t begin, std::int64_t end) {
    for (std::int64_t position = begin; position < end; ++position) {
      side.order[position] = sorted[position].index;
      side.positions[sorted[position].index] = static_cast<int>(position);
    }
  });
  parallel_for(sorted.end() - surplus, kGrainRows, [&](std::int64_t begin, std::int64_t end) {
    for (const Ranked& copy : std::span(surplus + begin, surplus + end)) {
      side.positions[copy.index] = side.positions[stand_ins[copy.index]];
    }
  });
  return side;
}

void reorder(Side& side, std::span<const Ranked> sorted) {
  Array<int> order(side.size());
  Array<int> moved_to(side.size());
  parallel_for(side.size(), kGrainRows, [&](std::int64_t begin, std::int64_t end) {
    for (std::int64_t position = begin; position < end; ++position) {
      order[position] = side.order[sorted[position].index];
      moved_to[sorted[position].index] = static_cast<int>(position);
    }
  });
  side.order = std::move(order);
  parallel_for(side.rows.count, kGrainRows, [&](std::int64_t begin, std::int64_t end) {
    for (std::int64_t row = begin; row < end; ++row) {
      side.positions[row] = moved_to[side.positions[row]];
    }
  });
}

void deal_groups(Side& side, std::span<const std::int64_t> groups) {
  constexpr std::int64_t kStripRows = 32;
  constexpr int kHashBits = 19;
  // The scale stays first, since a panel's rows share one.
  const auto key_of = [&](int row, std::int64_t number) {
    const std::uint64_t hash =
        static_cast<std::uint64_t>(number) * kGoldenRatio >> (64 - kHashBits);
    return side.survey.sort_keys[row] << kHashBits | static_cast<std::uint32_t>(hash);
  };
  Array<Ranked> grouped = sort_by_key(side.size(), [&](std::int64_t at) {
    const double square = side.survey.sizes[side.order[at]].square;
    return static_cast<std::uint32_t>(std::bit_cast<std::uint64_t>(square) >> 40);
  });
  parallel_for(side.size(), kGrainRows, [&](std::int64_t begin, std::int64_t end) {
    for (Ranked& item : std::span(grouped).subspan(begin, end - begin))
      item.key = key_of(side.order[item.index], groups[side.order[item.index]]);
  });
  radix_sort(grouped);
  const Array<Ranked> strips = sort_by_key(side.size() / kStripRows, [&](std::int64_t strip) {
    return key_of(side.order[grouped[strip * kStripRows].index], strip);
  });
  Array<Ranked> dealt = grouped;  // A short last strip stays last.
  parallel_for(
      std::ssize(strips), kGrainRows / kStripRows, [&](std::int64_t begin, std::int64_t end) {
        for (std::int64_t at = begin; at < end; ++at)
          std::copy_n(&grouped[strips[at].index * kStripRows], kStripRows, &dealt[at * kStripRows]);
      });
  reorder(side, dealt);
}

std::int64_t Slice::entries() const {
  if (!side->rows.is_sparse) return count * side->rows.columns;
  std::int64_t total = 0;
  for (std::int64_t at = 0; at < count; ++at) total += side->rows.length(row(at));
  return total;
}

}  // namespace nearkin
