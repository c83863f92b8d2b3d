#include "backends/cpu/lobes.hpp"

#include <algorithm>

#include "backends/cpu/strip_filter.hpp"
#include "prepare/directions.hpp"

namespace nearkin::cpu {
namespace {

constexpr int kLeastLobeRows = 4;

// The totals of a panel's first rows, about its centre.
struct Prefix {
  int rows = 0;
  float squares = 0;
  std::vector<float> sum;
};

// Calls `visit(row, values)` with each row's sketch, less `origin`.
template <class Visit>
void visit_rows(const Sketches& sketches, std::int64_t panel, int count,
                std::span<const float> origin, const Visit& visit) {
  const float unit = 1 / sketches.panels[panel].steps;
  PlainSketches strip;
  std::vector<float> values(origin.size());
  for (int row = 0; row < count; ++row) {
    const std::int64_t first = panel * kPanelRows + row;
    if (row % kStripRows == 0) strip.unpack(sketches, {first, first + kStripRows});
    std::transform(origin.begin(), origin.end(), strip.from(row % kStripRows).bytes, values.begin(),
                   [&](float from, std::int8_t byte) { return unit * byte - from; });
    visit(row, values);
  }
}

}  // namespace

Outline outline_of(const Sketches& sketches, std::int64_t panel, int count) {
  const auto rows = static_cast<float>(count);
  const std::vector<float> zeros(sketches.sketch_width);
  std::vector<float> centre = zeros;
  visit_rows(sketches, panel, count, zeros, [&](int /*row*/, std::span<const float> values) {
    add_scaled(1 / rows, values, centre);
  });

  // The best cut is the one whose two means account for most of the scatter.
  Prefix all{.sum = zeros};
  Prefix first = all;
  float best = 0;
  visit_rows(sketches, panel, count, centre, [&](int row, std::span<const float> values) {
    if (std::min(row, count - row) >= kLeastLobeRows) {
      const float between = product_of(all.sum, all.sum) / static_cast<float>(row * (count - row));
      if (between > best) {
        best = between;
        first = all;
      }
    }
    ++all.rows;
    all.squares += product_of(values, values);
    add_scaled(1, values, all.sum);
  });
  const Lobe whole{0, count, centre};
  if (first.rows == 0) return {whole, {whole}};

  const auto before = static_cast<float>(first.rows);
  const float after = rows - before;
  const float shift = product_of(first.sum, first.sum);
  const float first_scatter = first.squares - shift / before;
  const float second_scatter = all.squares - first.squares - shift / after;
  // The means must be further apart than two rows of one lobe tend to be. A lobe that rounding has
  // made one point floods the filter, and only whole tiles can then turn to the exact kernel.
  const float error = sketches.panels[panel].spread1;
  if (best * rows * rows / (before * after) <= 2 * (first_scatter + second_scatter) / rows ||
      std::min(first_scatter / before, second_scatter / after) <= error * error) {
    return {whole, {whole}};
  }
  Outline outline{whole, {{0, first.rows, centre, true}, {first.rows, count, centre, true}}};
  add_scaled(1 / before, first.sum, outline.lobes[0].centre);
  add_scaled(-1 / after, first.sum, outline.lobes[1].centre);
  return outline;
}

}  // namespace nearkin::cpu
