#include "planner/plan.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "corpus/bits.hpp"
#include "corpus/order/order.hpp"
#include "math/boxes.h"
#include "platform/numbers.hpp"
#include "tuning/constants.hpp"
#include "tuning/optimizations.hpp"

namespace nearkin {

Array<int> order_for(const Plan& plan, const CheckedRows& checked, const Capabilities& device) {
  if (plan.route == Route::bits) return order_by_ones(checked);
  if (plan.order == Order::columns) return order_by_columns(checked, plan.space.metric);
  if (!checked.survey.norm_keys.empty()) return order_leaves_by_norm(checked);
  if (plan.order != Order::cluster || checked.size() <= kLeafRows) return checked.kept;
  count(Optimization::tree, checked.size());
  return order_by_cluster(checked, plan.space.metric, plan.has_groups, device.strip_rows);
}

Space space_for(int metric, std::int64_t columns, bool is_sparse, double usual_peak, Route route) {
  const int rounded = has(metric, kMagnitudes) ? kDifferences : kSignedProducts;
  // A sparse query may have any number of entries, up to 2^31.
  return {.width = static_cast<double>(columns),
          .prescale = std::ldexp(1.0, 10 - std::ilogb(usual_peak)),
          .slack = is_sparse ? 0x1p-20 : 0x1p-46 * static_cast<double>(columns + 16),
          .id_unit = 0,
          .metric = metric,
          .product = route == Route::quantized ? rounded
                     : route == Route::bits    ? kSharedBits
                                               : kUnsignedProducts,
          .in_lanes = 0,
          .unused = 0};
}

Plan plan_bits(std::int64_t rows, std::int64_t columns, const PlanRequest& request) {
  Plan plan{.route = Route::bits,
            .has_groups = request.has_groups,
            .space = space_for(request.metric, columns, false, 1, Route::bits),
            .sketch_width = padded_width(round_up(columns, 64) / 8, request)};
  if (use(Optimization::ranked_ties))
    plan.space.id_unit =
        1 / static_cast<double>(std::max({rows, request.queries, std::int64_t{1}}));
  return plan;
}

bool takes_boxes(std::int64_t rows, std::int64_t columns, const PlanRequest& request) {
  const bool fits = columns >= 1 && columns <= kMostBoxColumns;
  if (request.route == Route::boxes && !fits) refuse_route(Route::boxes, "is for 1 to 8 columns");
  if (request.route != Route::automatic) return request.route == Route::boxes;
  // Unit rows of so few columns, and sets, are mostly ties, which no box rules out.
  const int metric = request.metric;
  if (has(metric, kPresence | kMismatches) || (uses_unit_rows(metric) && columns < 3)) return false;
  // The filter has no axes for magnitudes, and no use for an order under a negated product.
  const bool is_narrow =
      columns <= tuning::kMostBoxedColumns || has(metric, kMagnitudes | kNegated);
  // The tree costs as much as comparing each row with a few dozen queries.
  return fits && is_narrow && rows > kLeafRows && request.queries >= 32 &&
         is_on(Optimization::box_route);
}

int padded_width(std::int64_t columns, const PlanRequest& request) {
  return static_cast<int>(round_up(std::max<std::int64_t>(columns, 1), request.device.width_step));
}

void refuse_route(Route route, const char* reason) {
  throw UsageError(fmt::format("the {} route {}", name_of(route), reason));
}

}  // namespace nearkin
