// Matrices that the caller keeps in a CUDA device's memory.
#pragma once

#include "corpus/survey.hpp"
#include "platform/device/device.hpp"

namespace nearkin::cuda {

// A copy on the host, or the view itself if it is there already.
Matrix to_host(const MatrixView& view);

// The chosen rows as float64, one after another.
Array<double> read_rows(device::Device& device, const Rows& rows, std::span<const int> chosen);

// As `nearkin::survey_rows`, without hashes.
Survey survey_rows(device::Device& device, const Rows& rows, int metric,
                   std::span<const double> centre);

}  // namespace nearkin::cuda
