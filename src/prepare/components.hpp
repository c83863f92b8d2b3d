// The leading principal components of dense host rows in sketch space, from a sample.
#pragma once

#include "prepare/directions.hpp"
#include "prepare/plan.hpp"

namespace nearkin {

// Reads rows as float32, scaled so that a typical one peaks at 1.
class ScaledRows {
 public:
  ScaledRows(const Plan& plan, const Side& side);

  const Side& side;

  double scale() const { return scale_; }
  // Shortens a row that peaks above `most`. Returns its peak before that.
  double read(int row, double most, std::span<double> scratch, std::span<float> target) const;

 private:
  const Plan& plan_;
  double scale_ = 1;
};

struct Components {
  FloatRows vectors;
  std::vector<float> mean;  // Scaled like the rows.
  double share;             // Of the variance of other rows than the sample's.
};

// `count` is a multiple of `Directions::kPack`.
Components principal_components(const ScaledRows& rows, std::int64_t count);
std::size_t components_bytes(const Side& side, std::int64_t count);

}  // namespace nearkin
