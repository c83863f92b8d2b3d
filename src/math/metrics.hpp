// The list of metrics. Each is a name and a description made of the parts in metric.h, from which
// its exact value, its bounds and its kernels on every back end follow. A new part takes more:
// see docs/architecture.md.
#pragma once

#include "math/metric.h"
#include "nearkin/metric.hpp"

namespace nearkin {

struct MetricEntry {
  const char* name;
  int description;
};

#pragma GCC diagnostic push
#pragma GCC diagnostic error "-Wswitch"
constexpr MetricEntry entry_of(Metric metric) {
  // clang-format off
  switch (metric) {
    case Metric::euclidean:   return {"euclidean",   kSquares | kRoot};
    case Metric::sqeuclidean: return {"sqeuclidean", kSquares};
    case Metric::cosine:      return {"cosine",      kProducts | kAngle};
    case Metric::dot:         return {"dot",         kProducts | kNegated};
    case Metric::correlation: return {"correlation", kLessMean | kProducts | kAngle};
    case Metric::jaccard:     return {"jaccard",     kPresence | kProducts | kOverlap};
    case Metric::manhattan:   return {"manhattan",   kMagnitudes};
    case Metric::chebyshev:   return {"chebyshev",   kMagnitudes | kLargest};
    case Metric::hamming:     return {"hamming",     kMismatches | kShare};
    case Metric::tanimoto:    return {"tanimoto",    kPresence | kProducts | kOverlap | kOnlyBits};
    case Metric::haversine:   return {"haversine",   kSquares | kSphere};
    case Metric::earth_km:    return {"earth_km",    kSquares | kSphere | kDegrees};
  }
  // clang-format on
  return {nullptr, 0};
}
#pragma GCC diagnostic pop

constexpr int description_of(Metric metric) { return entry_of(metric).description; }
// Whether larger values are nearer.
inline bool is_negated(Metric metric) { return has(description_of(metric), kNegated); }

constexpr int kNumMetrics = [] {
  int count = 0;
  while (entry_of(static_cast<Metric>(count)).name != nullptr) ++count;
  return count;
}();

// Calls `function.operator()<description>()`, so that its loops have no branch on the metric. That
// description has no `kInputParts`.
template <int kNumber = 0, class Function>
[[gnu::always_inline]] inline auto with_metric(int description, const Function& function) {
  constexpr int kDescription = description_of(static_cast<Metric>(kNumber)) & ~kInputParts;
  if constexpr (kNumber + 1 < kNumMetrics) {
    if ((description & ~kInputParts) != kDescription)
      return with_metric<kNumber + 1>(description, function);
  }
  return function.template operator()<kDescription>();
}

}  // namespace nearkin
