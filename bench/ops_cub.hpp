// The rival of `ops_gpu`: CUB on the same input and output types.
#pragma once

#include <cstddef>

#include "nearkin/ops.hpp"

// Each call ends as one of nearkin's does: with the device idle and a small result on the host. Its
// scratch memory is allocated beforehand.
template <class T>
struct Cub {
  using Input = nearkin::ops::ArrayView<const T>;
  using Sum = nearkin::ops::SumOf<T>;

  static Sum sum(Input values);
  static nearkin::ops::Extremes<T> minmax(Input values);
  // Of the range from 0 to `high`.
  static nearkin::Array<std::int64_t> histogram(Input values, int bins, T high);
  static void scan(Input values, Sum* sums, nearkin::ops::Scan kind);
};

void fill_device(void* memory, std::size_t bytes);
