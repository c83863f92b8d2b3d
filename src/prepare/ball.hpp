#pragma once

#include <vector>

#include "prepare/plan.hpp"

namespace nearkin {

// Holds some dense rows in sketch space, before prescaling.
struct Ball {
  std::vector<double> centre;
  double radius = 0;
};

Ball enclose(const Plan& plan, const Slice& rows);

}  // namespace nearkin
