#pragma once

#include <cstdint>
#include <functional>
#include <span>

#include "nearkin/array.hpp"

namespace nearkin {

struct EqualItems {
  // For each item, itself if it is one of the first `kept` that equal it, or else the last of
  // those.
  Array<int> stand_ins;
  std::int64_t repeats = 0;  // The items that equal an earlier one.
};

// Equal items have equal hashes. Any thread may call `are_equal`, for items with one hash.
EqualItems find_equal_items(std::span<const std::uint64_t> hashes, std::int64_t kept,
                            const std::function<bool(int, int)>& are_equal);

}  // namespace nearkin
