// Matrices that the caller keeps in a CUDA device's memory.
#pragma once

#include "platform/device/device.hpp"
#include "prepare/side.hpp"

namespace nearkin::cuda {

// What the device finds in one row.
struct RowReport {
  double norm;
  double mean;
  double stored_peak;
  double peak;    // In sketch space.
  double square;  // Likewise.
  // The first value that is not finite, or is an integer that float64 cannot hold, or -1.
  std::int64_t bad_column;
  double bad_value;
};

// A copy on the host, or the view itself if it is there already.
Matrix to_host(const MatrixView& view);

// The chosen rows as float64, one after another.
Array<double> read_rows(device::Device& device, const Rows& rows, std::span<const int> chosen);

// As `nearkin::survey_rows`, without hashes.
Survey survey_rows(device::Device& device, const Rows& rows, int metric,
                   std::span<const double> centre);

}  // namespace nearkin::cuda
