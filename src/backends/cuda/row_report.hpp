#pragma once

#include <cstdint>

namespace nearkin::cuda {

// What the device finds in one row.
struct RowReport {
  double norm;
  double mean;
  double stored_peak;
  double peak;  // Of its coordinates about the centre.
  // The first value that is not finite, or is an integer that float64 cannot hold, or -1.
  std::int64_t bad_column;
  double bad_value;
};

}  // namespace nearkin::cuda
