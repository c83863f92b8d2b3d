#include "backends/cpu/dense/bit_tiler.hpp"

#include <algorithm>
#include <bit>
#include <cstring>

#include "platform/clones.hpp"
#include "platform/numbers.hpp"
#include "platform/stop.hpp"

namespace nearkin::cpu {
namespace {

constexpr int kWordBits = 64;

// Very wide rows are listed a few at a time.
std::int64_t rows_at_once(const Plan& plan) {
  return std::clamp<std::int64_t>((1 << 21) / bit_columns_of(plan), 1, kLeafRows);
}

// With zeros past the end of the row.
[[gnu::always_inline]] inline std::uint64_t word_at(std::span<const std::uint8_t> bits,
                                                    std::size_t byte) {
  std::uint64_t word = 0;
  if (byte + sizeof(word) <= bits.size()) {
    std::memcpy(&word, &bits[byte], sizeof(word));
  } else {
    for (std::size_t at = byte; at < bits.size(); ++at)
      word |= std::uint64_t{bits[at]} << 8 * (at - byte);
  }
  return word;
}

// Transposes four squares of 64 x 64 bits at once, by swapping ever smaller corners.
NEARKIN_VECTOR_CLONES void transpose_squares(BitColumn* rows) {
  std::uint64_t mask = ~std::uint64_t{0};
#pragma GCC unroll 6
  for (int size = kWordBits / 2; size > 0; size /= 2) {
    mask ^= mask << size;
    for (int first = 0; first < kWordBits; first += 2 * size) {
      for (int row = first; row < first + size; ++row) {
#pragma GCC ivdep
        for (int square = 0; square < kLeafRows / kWordBits; ++square) {
          const std::uint64_t moved =
              (rows[row].words[square] >> size ^ rows[row + size].words[square]) & mask;
          rows[row].words[square] ^= moved << size;
          rows[row + size].words[square] ^= moved;
        }
      }
    }
  }
}

// Writes where a leaf keeps each column in which the row has a 1. Most words hold few, so four are
// written without a branch, and up to as many places past the last are overwritten.
NEARKIN_VECTOR_CLONES void list_row(std::span<const std::uint8_t> bits, std::uint32_t* ones) {
  for (std::size_t byte = 0; byte < bits.size(); byte += sizeof(std::uint64_t)) {
    std::uint64_t word = word_at(bits, byte);
    std::uint32_t* next = ones;
    ones += std::popcount(word);
    do {
#pragma GCC unroll 4
      for (int at = 0; at < 4; ++at, word &= word - 1)
        *next++ = (8 * byte + std::countr_zero(word | std::uint64_t{1} << 63)) * sizeof(BitColumn);
    } while (word != 0);
  }
}

// How many ones each of some rows of one leaf must share with any row of another.
NEARKIN_VECTOR_CLONES void find_needs(const CpuBlock& block, const CpuLists& lists, Range rows,
                                      LeafBound other, int* __restrict needs) {
  std::array<Demand, kLeafRows> demands;
  for (int at = 0; at < rows.size(); ++at) demands[at] = lists.demand(rows.begin + at);
  const RowBound* bounds = &block.bounds[rows.begin];
  for (int at = 0; at < rows.size(); ++at)
    needs[at] = limits_of(demands[at], bounds[at], 1, other, true, false).need;
}

}  // namespace

void transpose_bits(const Slice& leaf, std::span<BitColumn> columns) {
  std::ranges::fill(columns, BitColumn{});
  const Rows& rows = leaf.corpus->rows;
  for (std::int64_t at = 0; at < leaf.count; ++at) {
    const std::span later = rows.bits_of(leaf.row(std::min(at + 8, leaf.count - 1)));
    prefetch(later.data(), later.size());
    const std::span bits = rows.bits_of(leaf.row(at));
    for (std::size_t byte = 0; byte < bits.size(); byte += sizeof(std::uint64_t))
      columns[8 * byte + at % kWordBits].words[at / kWordBits] = word_at(bits, byte);
  }
  for (std::size_t first = 0; first + kWordBits <= columns.size(); first += kWordBits)
    transpose_squares(&columns[first]);
}

std::size_t BitTiler::scratch_bytes(const Plan& plan) {
  return sizeof(BitTiler) +
         rows_at_once(plan) * (bit_columns_of(plan) + kOnesAtOnce) * sizeof(std::uint32_t);
}

void BitTiler::list_ones(Range a) {
  const auto ones_of = [&](int at) { return static_cast<int>(scorer_.a.facts[a.begin + at].norm); };
  most_ones_ = 0;
  for (int at = 0; at < a.size(); ++at) {
    starts_[at + 1] = starts_[at] + round_up(ones_of(at), kOnesAtOnce);
    most_ones_ = std::max(most_ones_, ones_of(at));
  }
  ones_.resize(starts_[a.size()] + kOnesAtOnce);
  const auto empty =
      static_cast<std::uint32_t>((bit_columns_of(scorer_.plan) - 1) * sizeof(BitColumn));
  const Rows& rows = scorer_.a.slice.corpus->rows;
  for (int at = 0; at < a.size(); ++at) {
    const std::span later = rows.bits_of(scorer_.a.facts[std::min(a.begin + at + 4, a.end - 1)].id);
    prefetch(later.data(), later.size());
    list_row(rows.bits_of(scorer_.a.facts[a.begin + at].id), &ones_[starts_[at]]);
    std::fill(&ones_[starts_[at] + ones_of(at)], &ones_[starts_[at + 1]], empty);
  }
  listed_ = a;
}

void BitTiler::run(Range a, std::int64_t b_leaf) {
  const std::int64_t step = rows_at_once(scorer_.plan);
  for (std::int64_t first = a.begin; first < a.end; first += step) {
    if (first > a.begin) check_stop();
    const Range part{first, std::min(first + step, a.end)};
    if (part != listed_) list_ones(part);
    run_listed(part, b_leaf);
  }
}

void BitTiler::run_listed(Range a, std::int64_t b_leaf) {
  const Range b = leaf_rows(scorer_.b, b_leaf);
  BitTask task{.ones = ones_.data(),
               .starts = starts_.data(),
               .most_ones = most_ones_,
               .a_limits = {a_needs_.data(), nullptr, &scorer_.a.labels[a.begin]},
               .first_row = 0,
               .a_rows = a.size(),
               .columns = &scorer_.b.bit_columns[b_leaf * bit_columns_of(scorer_.plan)],
               .b_limits = {scorer_.of_b != nullptr ? b_needs_.data() : nullptr, nullptr,
                            &scorer_.b.labels[b.begin]},
               .b_rows = b.size(),
               .hits = hits_.data()};
  // The kernel stops once it has found many hits, since those move the thresholds.
  while (task.first_row < task.a_rows) {
    find_needs(scorer_.a, scorer_.of_a, {a.begin + task.first_row, a.end}, scorer_.b.leaves[b_leaf],
               &a_needs_[task.first_row]);
    if (scorer_.of_b != nullptr)
      find_needs(scorer_.b, *scorer_.of_b, b, scorer_.a.leaves[a.begin / kLeafRows],
                 b_needs_.data());
    for (const Hit& hit : std::span(hits_).first(scorer_.kernels.filter_bits(task))) {
      scorer_.consider(static_cast<int>(a.begin + hit.a), static_cast<int>(b.begin + hit.b),
                       static_cast<float>(hit.product));
    }
  }
}

}  // namespace nearkin::cpu
