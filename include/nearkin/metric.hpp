#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

namespace nearkin {

/// Checkpoints record a metric by its number, so a new one goes last.
enum class Metric : std::uint8_t {
  euclidean,
  sqeuclidean,
  /// 1 - cos, in [0, 2]. An all-zero row is at 1 from every other row.
  cosine,
  /// The product itself, largest first.
  dot,
  /// 1 - Pearson's r, in [0, 2]. A constant row is at 1 from every other row.
  correlation,
  /// Non-zero counts as present. Two empty rows are at 0.
  jaccard,
  manhattan,
  /// The largest difference in any column.
  chebyshev,
  /// The share of the columns that differ.
  hamming,
  /// `jaccard`, for packed rows or rows of 0 and 1. Any other value is refused.
  tanimoto,
  /// The angle between two places on a sphere, from latitude and longitude. All are in radians.
  haversine,
  /// The same from degrees, in kilometres on a sphere of radius 6371.0088.
  earth_km,
};

std::vector<Metric> all_metrics();
const char* name_of(Metric metric);
/// Throws `UsageError`, listing the names, for one that does not exist.
Metric parse_metric(std::string_view name);

}  // namespace nearkin
