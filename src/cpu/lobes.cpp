#include "cpu/lobes.hpp"

#include <algorithm>

#include "cpu/strip_filter.hpp"
#include "prepare/directions.hpp"

namespace nearkin::cpu {
namespace {

constexpr int kLeastLobeRows = 4;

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
  float scatter = 0;
  float best = 0;
  int cut = 0;
  std::vector<float> sum = zeros;
  std::vector<float> sum_at_cut = zeros;
  visit_rows(sketches, panel, count, centre, [&](int row, std::span<const float> values) {
    if (std::min(row, count - row) >= kLeastLobeRows) {
      const float between = product_of(sum, sum) * rows / static_cast<float>(row * (count - row));
      if (between > best) {
        best = between;
        cut = row;
        sum_at_cut = sum;
      }
    }
    scatter += product_of(values, values);
    add_scaled(1, values, sum);
  });

  const Lobe whole{0, count, centre};
  // It counts if the means are further apart than two rows of one lobe tend to be.
  const auto pairs = static_cast<float>(cut * (count - cut));
  if (!(best * rows * rows > 2 * (scatter - best) * pairs)) return {whole, {whole}};
  Outline outline{whole, {{0, cut, centre, true}, {cut, count, centre, true}}};
  add_scaled(1 / static_cast<float>(cut), sum_at_cut, outline.lobes[0].centre);
  add_scaled(-1 / static_cast<float>(count - cut), sum_at_cut, outline.lobes[1].centre);
  return outline;
}

}  // namespace nearkin::cpu
