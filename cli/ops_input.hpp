// A matrix as the flat array, in row order, that the array commands work on.
#pragma once

#include <cstdint>
#include <span>
#include <variant>

#include "nearkin/matrix.hpp"

namespace nearkin::cli {

// A sparse matrix's zeros can outnumber the memory, so only the first few may be written out.
struct FlatArray {
  std::variant<std::span<const std::int32_t>, std::span<const std::int64_t>, std::span<const float>,
               std::span<const double>>
      values;
  std::int64_t zeros_left_out = 0;
  // Of each value, if zeros were left out.
  Array<std::int64_t> positions;
  std::shared_ptr<const void> owner;

  std::int64_t position_of(std::int64_t at) const {
    return zeros_left_out > 0 ? positions[at] : at;
  }
};

constexpr std::int64_t kAllZeros = INT64_MAX;

// Narrow types widen. Of a sparse matrix's absent entries, the first `most_zeros` are kept.
FlatArray flatten(const Matrix& matrix, std::int64_t most_zeros);

// Throws `OutOfMemory` unless there is room for `what`, which has `count` entries of `entry_bytes`.
void require_memory(const char* what, double count, std::size_t entry_bytes);

}  // namespace nearkin::cli
