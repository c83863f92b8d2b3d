// Chooses the form in which rows are compared by what they hold, whichever way they were stored.
// Every form gives the bytes of the stored one.
#pragma once

#include "planner/plan.hpp"

namespace nearkin {

enum class Form : std::uint8_t { dense, sparse, bits };

// What the job leaves open.
struct Freedom {
  bool may_be_bits = false;
  bool may_be_sparse = false;
};

// Whether the route of bits can serve rows of 0 and 1.
bool has_counts(int metric, std::int64_t columns);

// From a sample of a host matrix that is not packed, so `add_bits` has the last word on bits.
Form form_for(const MatrixView& view, const PlanRequest& request, Freedom freedom);

}  // namespace nearkin
