#include "corpus/bits.hpp"

#include <fmt/format.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

#include <algorithm>
#include <atomic>
#include <bit>
#include <cmath>
#include <cstring>
#include <random>
#include <tuple>

#include "math/filter.h"
#include "platform/clones.hpp"
#include "platform/numbers.hpp"
#include "platform/option_names.hpp"
#include "platform/parallel.hpp"
#include "platform/scalar.hpp"
#include "platform/tidy_row.hpp"
#include "platform/unaligned.hpp"

namespace nearkin {
namespace {

std::int64_t grain_for(std::int64_t row_values) { return 1 + (1 << 16) / (row_values + 16); }

bool is_byte(double value) { return value >= 0 && value <= 255 && value == std::floor(value); }

[[noreturn]] void refuse_byte(const Rows& stored, std::int64_t row) {
  TidyRow tidy;
  std::ignore = tidy.read(stored.dense, row);  // A 64-bit word need not fit float64 to be named.
  const auto bad = std::ranges::find_if_not(tidy.values, is_byte);
  throw Error(fmt::format(
      "row {}, column {} of {} is {}, but with {} each value is a byte, from 0 to 255; store wider "
      "words as uint8, or leave that option out for rows that are not packed",
      row, tidy.columns[bad - tidy.values.begin()], stored.name, *bad, option("packed")));
}

// Without `any_value`, only 0 and 1 will do.
template <class T>
[[gnu::always_inline]] inline bool is_refused(T value, bool any_value) {
  const bool is_finite = value - value == 0;  // NOLINT(misc-redundant-expression)
  return (value != 0) & (value != 1) & !(any_value & is_finite);
}

// Writes a 0 or a 1 for each value, and says whether all would do.
template <class T>
bool find_ones(const Unaligned<T>* values, std::int64_t stride, std::int64_t count, bool any_value,
               std::uint8_t* __restrict ones) {
  std::uint8_t refused = 0;
  const auto take = [&](std::int64_t at, T value) {
    ones[at] = value != 0 ? 1 : 0;
    refused |= is_refused(value, any_value) ? 1 : 0;
  };
  // The first loop vectorises.
  for (std::int64_t at = 0; stride == 1 && at < count; ++at) take(at, values[at].value);
  for (std::int64_t at = 0; stride != 1 && at < count; ++at) take(at, values[at * stride].value);
  return refused == 0;
}

// `ones` is scratch, with zeros from the last column up to a whole byte.
bool pack_dense(const DenseView& dense, std::int64_t row, bool any_value,
                std::span<std::uint8_t> ones, std::uint8_t* bits) {
  const bool is_good = visit_values({nullptr, dense.values.type}, [&]<class T>(const T* /*tag*/) {
    return find_ones(static_cast<const Unaligned<T>*>(dense.values.data) + row * dense.row_stride,
                     dense.column_stride, dense.columns, any_value, ones.data());
  });
  for (std::size_t at = 0; at < ones.size() / 8; ++at) {
    std::uint64_t eight = 0;
    std::memcpy(&eight, &ones[8 * at], sizeof(eight));
    bits[at] = eight * 0x8040201008040201U >> 56;  // It moves byte n to bit 63 - n.
  }
  return is_good;
}

bool pack_sparse(SparseRow row, bool any_value, std::span<std::uint8_t> bits) {
  std::ranges::fill(bits, 0);
  bool is_good = true;
  for (; row.at < row.end; ++row.at) {
    is_good &= !is_refused(value_at(row.values, row.is_float64, row.at), any_value);
    bits[row.columns[row.at] / 8] |= 0x80 >> row.columns[row.at] % 8;
  }
  return is_good;
}

NEARKIN_VECTOR_CLONES int count_ones(std::span<const std::uint8_t> bits) {
  int count = 0;
  std::size_t at = 0;
  for (std::uint64_t word = 0; at + sizeof(word) <= bits.size(); at += sizeof(word)) {
    std::memcpy(&word, &bits[at], sizeof(word));
    count += std::popcount(word);
  }
  for (; at < bits.size(); ++at) count += std::popcount(bits[at]);
  return count;
}

}  // namespace

MatrixView as_unsigned(MatrixView view) {
  Scalar& type = std::visit([](auto& matrix) -> Scalar& { return matrix.values.type; }, view);
  if (type == Scalar::int8) type = Scalar::uint8;
  return view;
}

Rows packed_rows(const MatrixView& view, std::string name) {
  const std::int64_t bytes = columns_of(view);
  if (bytes > kMaxRows / 8)
    throw Error(fmt::format("packed rows can have at most {} bytes", kMaxRows / 8));
  Rows stored = dense_rows(as_unsigned(view), bytes, name);
  const DenseView& dense = stored.dense;
  const bool has_bytes = size_of(dense.values.type) == 1;
  const auto* first = static_cast<const std::uint8_t*>(dense.values.data);
  Rows rows;
  rows.name = std::move(name);
  rows.count = stored.count;
  rows.columns = 8 * bytes;
  rows.is_packed = true;
  if (has_bytes && dense.column_stride == 1) {
    rows.bits = first;
    rows.bits_stride = dense.row_stride;
    return rows;
  }
  std::uint8_t* bits = rows.keep(Array<std::uint8_t>(rows.count * bytes));
  rows.bits = bits;
  rows.bits_stride = bytes;
  Array<std::uint8_t> is_bad(rows.count);
  parallel_each(rows.count, grain_for(bytes), [&](std::int64_t row) {
    is_bad[row] = visit_values({nullptr, dense.values.type}, [&]<class T>(const T* /*tag*/) {
      const auto* values = static_cast<const Unaligned<T>*>(dense.values.data);
      for (std::int64_t at = 0; at < bytes; ++at) {
        const auto value =
            static_cast<double>(values[row * dense.row_stride + at * dense.column_stride].value);
        if (!has_bytes && !is_byte(value)) return true;
        bits[row * bytes + at] = static_cast<std::uint8_t>(static_cast<int>(value));
      }
      return false;
    });
  });
  if (const auto bad = std::ranges::find(is_bad, 1); bad != is_bad.end())
    refuse_byte(stored, bad - is_bad.begin());
  return rows;
}

bool add_bits(Rows& rows, int metric) {
  if (rows.is_packed) return true;
  const bool any_value = has(metric, kPresence) && !has(metric, kOnlyBits);
  const std::int64_t bytes = ceil_div(rows.columns, 8);
  Array<std::uint8_t> bits(rows.count * bytes);
  std::atomic<bool> is_good = true;
  parallel_for(rows.count, grain_for(rows.columns), [&](std::int64_t begin, std::int64_t end) {
    std::vector<std::uint8_t> ones(8 * bytes);
    for (std::int64_t row = begin; row < end && is_good; ++row) {
      const std::span<std::uint8_t> target(bits.data() + row * bytes, bytes);
      if (!(rows.is_sparse ? pack_sparse(rows.sparse_row(row), any_value, target)
                           : pack_dense(rows.dense, row, any_value, ones, target.data())))
        is_good = false;
    }
  });
  if (!is_good) return false;
  if (rows.is_sparse) {
    Rows packed;
    packed.name = std::move(rows.name);
    packed.count = rows.count;
    packed.columns = rows.columns;
    packed.is_packed = true;
    rows = std::move(packed);
  }
  rows.bits = rows.keep(std::move(bits));
  rows.bits_stride = bytes;
  return true;
}

Survey survey_bits(const Rows& rows) {
  Survey survey;
  survey.facts.resize(rows.count);
  survey.hashes.resize(rows.count);
  survey.sort_keys.resize(rows.count);
  parallel_for(rows.count, grain_for(rows.columns / 8), [&](std::int64_t begin, std::int64_t end) {
    for (auto row = static_cast<int>(begin); row < end; ++row) {
      const std::span<const std::uint8_t> bits = rows.bits_of(row);
      const int ones = count_ones(bits);
      survey.facts[row] = {static_cast<double>(ones), 0, row, row};
      survey.hashes[row] = XXH3_64bits(bits.data(), bits.size());
      survey.sort_keys[row] = ones;
    }
  });
  survey.empty_rows = std::ranges::count(survey.sort_keys, 0U);
  return survey;
}

Array<int> order_by_ones(const CheckedRows& checked) {
  Array<int> order = checked.kept;
  const auto ones_at = [&](std::int64_t position) {
    return checked.survey.facts[order[position]].norm;
  };
  std::minstd_rand random(1);
  std::int64_t first = 0;  // The first of the whole leaves with this leaf's number of ones.
  for (std::int64_t at = 0; at + kLeafRows <= std::ssize(order); at += kLeafRows) {
    if (ones_at(first) != ones_at(at + kLeafRows - 1)) first = at;
    const auto choice = static_cast<std::int64_t>(random()) % ((at - first) / kLeafRows + 1);
    if (const std::int64_t other = first + choice * kLeafRows; other != at)
      std::swap_ranges(&order[at], &order[at] + kLeafRows, &order[other]);
  }
  return order;
}

}  // namespace nearkin
