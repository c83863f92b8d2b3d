#include "prepare/ball.hpp"

#include <algorithm>

#include "math/apart.h"
#include "prepare/row_math.hpp"
#include "prepare/sketch.hpp"

namespace nearkin {

Ball enclose(const Plan& plan, const Slice& rows) {
  constexpr std::int64_t kStride = 4;
  Ball ball{std::vector<double>(rows.side->rows.columns)};
  Array<double> values(ball.centre.size());
  double count = 0;
  for (std::int64_t at = 0; at < rows.count; at += kStride, ++count) {
    embed_columns(plan, *rows.side, rows.row(at), values);
    std::ranges::transform(ball.centre, values, ball.centre.begin(), std::plus());
  }
  for (double& value : ball.centre) value /= count;
  double most_square = 0;
  for (std::int64_t at = 0; at < rows.count; ++at) {
    embed_columns(plan, *rows.side, rows.row(at), values);
    most_square = std::max(most_square, squared_distance(values, ball.centre));
  }
  ball.radius = safe_radius(most_square, std::sqrt(square_of(ball.centre)));
  return ball;
}

}  // namespace nearkin
