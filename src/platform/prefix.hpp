// Parallel sums and prefix sums, and selection by them.
#pragma once

#include <atomic>
#include <cstdint>
#include <numeric>
#include <vector>

#include "nearkin/array.hpp"
#include "platform/numbers.hpp"
#include "platform/parallel.hpp"

namespace nearkin {

constexpr std::int64_t kPrefixGrain = 1 << 13;

template <class ValueAt>
std::int64_t sum_of(std::int64_t count, std::int64_t grain, const ValueAt& value_at) {
  std::atomic<std::int64_t> sum = 0;
  parallel_for(count, grain, [&](std::int64_t begin, std::int64_t end) {
    std::int64_t own = 0;
    for (std::int64_t at = begin; at < end; ++at) own += value_at(at);
    sum += own;
  });
  return sum;
}

// Where each grain starts when `count` items of these sizes lie end to end, and the total.
template <class SizeOf>
std::vector<std::int64_t> grain_starts(std::int64_t count, const SizeOf& size_of) {
  std::vector<std::int64_t> starts(ceil_div(count, kPrefixGrain) + 1);
  parallel_for(count, kPrefixGrain, [&](std::int64_t begin, std::int64_t end) {
    std::int64_t total = 0;
    for (std::int64_t at = begin; at < end; ++at) total += size_of(at);
    starts[begin / kPrefixGrain + 1] = total;
  });
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  return starts;
}

// The same for each item. `size_of` is called once for each.
template <class SizeOf>
Array<std::int64_t> offsets_of(std::int64_t count, const SizeOf& size_of) {
  Array<std::int64_t> offsets(count + 1);
  offsets[0] = 0;
  const std::vector<std::int64_t> starts =
      grain_starts(count, [&](std::int64_t at) { return offsets[at + 1] = size_of(at); });
  parallel_for(count, kPrefixGrain, [&](std::int64_t begin, std::int64_t end) {
    std::int64_t total = starts[begin / kPrefixGrain];
    for (std::int64_t at = begin; at < end; ++at) offsets[at + 1] = total += offsets[at + 1];
  });
  return offsets;
}

// The indices below `count` for which `is_chosen` holds, rising.
template <class IsChosen>
Array<int> indices_where(std::int64_t count, const IsChosen& is_chosen) {
  const std::vector<std::int64_t> starts = grain_starts(count, is_chosen);
  Array<int> chosen(starts.back());
  parallel_for(count, kPrefixGrain, [&](std::int64_t begin, std::int64_t /*end*/) {
    const std::int64_t grain = begin / kPrefixGrain;
    for (std::int64_t at = begin, next = starts[grain]; next < starts[grain + 1]; ++at) {
      if (is_chosen(at)) chosen[next++] = static_cast<int>(at);
    }
  });
  return chosen;
}

}  // namespace nearkin
