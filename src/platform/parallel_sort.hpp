#pragma once

#include <tbb/parallel_sort.h>

#include <algorithm>

#include "platform/parallel.hpp"

namespace nearkin {

template <class Range>
void parallel_sort(Range& range) {
  // A forked child has one thread, and must not call oneTBB.
  if (current_threads() == 1) return std::sort(range.begin(), range.end());
  tbb::parallel_sort(range.begin(), range.end());
}

}  // namespace nearkin
