#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>
#include <unordered_map>

#include "corpus/coordinates.hpp"
#include "corpus/order/components.hpp"
#include "corpus/order/k_means.hpp"
#include "corpus/order/order.hpp"
#include "math/filter.h"
#include "platform/prefix.hpp"
#include "tuning/constants.hpp"

namespace nearkin {
namespace {

using tuning::kComponents;

// Gives each kept row a few coordinates, of about the size of 1. Its item's key becomes a class of
// size, since a few huge rows would spoil the scale of any leaf that they were in.
FloatRows reduce(const CheckedRows& checked, int metric, std::span<Ranked> items) {
  const Coordinates coordinates{checked.rows, checked.survey.facts, metric};
  const std::int64_t columns = checked.rows.columns;
  const bool is_narrow = columns <= kComponents;
  std::vector<int> chosen =
      sample_rows(checked.size(), components_sample_size(checked.size(), kComponents));
  for (int& row : chosen) row = checked.kept[row];
  const Sample sample(reader_of(checked.rows), chosen, columns, metric);
  const Components components = is_narrow ? Components{{0, 0}, sample.middle(), 1}
                                          : principal_components(sample, kComponents);
  const double scale = 1 / sample.usual_peak(components.mean);
  const Directions directions(components.vectors);

  FloatRows points(checked.size(), std::min(columns, kComponents));
  parallel_for(checked.size(), 192, [&](std::int64_t begin, std::int64_t end) {
    Array<double> values(columns);
    FloatRows batch(Directions::kRowsAtOnce, columns);
    for (std::int64_t first = begin; first < end; first += batch.count) {
      const std::int64_t count = std::min(batch.count, end - first);
      for (std::int64_t at = first; at < first + count; ++at) {
        coordinates.fetch_ahead(checked.kept, at);
        coordinates.read(checked.kept[at], components.mean, values);
        const double peak =
            narrow_within(values, scale, 1e9, (is_narrow ? points[at] : batch[at - first]).data());
        const int size_class = std::ilogb(std::max(4 * peak, 1.0)) / 4;
        items[at] = {static_cast<std::uint32_t>(size_class), static_cast<int>(at)};
      }
      if (!is_narrow) directions.multiply(batch.values.data(), count, points[first].data());
    }
  });
  return points;
}

// The mean squared distance of some points from their centre.
struct Scatter {
  std::vector<float> sum;
  double squares = 0;
  double count = 0;

  void add(std::span<const float> point) {
    sum.resize(point.size());
    add_scaled(1, point, sum);
    squares += product_of(point, point);
    ++count;
  }
  double value() const { return (squares - product_of(sum, sum) / count) / count; }
};

// Leaves of one group need not meet each other. But a group that lies all over the data would make
// wide leaves, so it gets its own only if it is compact or huge. Its number is added to its keys.
void set_groups_apart(const CheckedRows& checked, const FloatRows& points,
                      std::span<Ranked> items) {
  constexpr std::int64_t kGrainRows = 1 << 14;
  Array<int> labels(items.size());
  parallel_each(std::ssize(items), kGrainRows, [&](std::int64_t at) {
    labels[at] = checked.survey.facts[checked.kept[at]].label;
  });
  if (labels.empty() || std::ranges::min(labels) == kQueryLabel) return;
  std::vector<int> sizes(std::ranges::max(labels) + 1);
  for (const int label : labels) ++sizes[label];
  Scatter all;
  std::unordered_map<int, Scatter> scatters;
  for (const int at : sample_rows(points.count, points.count / 32)) {
    all.add(points[at]);
    if (sizes[labels[at]] >= kLeafRows) scatters[labels[at]].add(points[at]);
  }
  std::vector<int> numbers(sizes.size());
  for (int number = 0; const auto& [label, scatter] : scatters) {
    const bool is_compact =
        scatter.count >= 4 && scatter.value() < tuning::kClusteredShare * all.value();
    if (is_compact || sizes[label] >= tuning::kLeastHugeGroup) numbers[label] = ++number;
  }
  parallel_each(std::ssize(items), kGrainRows, [&](std::int64_t at) {
    items[at].key = items[at].key << 23 | numbers[labels[at]];
  });
}

// Orders items, each of which names a point. In the end, an item's key is 1 if it starts a leaf.
class Divider {
 public:
  Divider(const FloatRows& points, int strip_rows) : points_(points), strip_rows_(strip_rows) {}

  // Divides each run of one key by itself. A run of fewer than `least` items goes with the next.
  void divide_runs(std::span<Ranked> items, std::int64_t least) const {
    std::vector<std::int64_t> starts{0};
    for (auto run = items.begin(); run != items.end();) {
      run = std::ranges::upper_bound(run, items.end(), run->key, {}, &Ranked::key);
      const std::int64_t at = run - items.begin();
      if (std::min(at - starts.back(), std::ssize(items) - at) >= least) starts.push_back(at);
    }
    starts.push_back(std::ssize(items));
    parallel_each(std::ssize(starts) - 1, 1, [&](std::int64_t run) {
      const std::span part = items.subspan(starts[run], starts[run + 1] - starts[run]);
      // Where k-means has parted next to nothing, it would do no better a second time.
      const bool is_stuck = least > 1 && part.size() > items.size() / 16 * 15;
      is_stuck ? halve(part) : divide(part, least == 1 && part.size() > items.size() / 16);
    });
  }

 private:
  // k-means keeps clusters whole, where a cut across many of them would not.
  void divide(std::span<Ranked> items, bool is_first = false) const {
    const std::int64_t centres =
        std::ssize(items) / (is_first ? tuning::kRowsPerFirstCentre : tuning::kRowsPerCentre);
    if (centres < 4) return halve(items);
    sort_by_centre(points_, items, std::min(centres, tuning::kMostCentres));
    divide_runs(items, tuning::kLeastLeafRows);
  }

  void halve(std::span<Ranked> items) const {
    const std::int64_t size = std::ssize(items);
    if (size <= kLeafRows) {
      order_leaf(items);
      for (Ranked& item : items) item.key = &item == items.data() ? 1 : 0;
      return;
    }
    const Cut best = project(items);
    const auto is_early = [&](const Ranked& item) { return item.key < best.key; };
    std::int64_t cut = std::ranges::count_if(items, is_early);
    if (best.is_in_gap && std::min(cut, size - cut) >= tuning::kLeastLeafRows) {
      std::ranges::partition(items, is_early);
    } else {
      // Without a gap, the rows are spread evenly over as few leaves as will hold them.
      const std::int64_t leaves = ceil_div(size, std::int64_t{kLeafRows});
      const std::int64_t least = ceil_div(leaves, 4);
      const std::int64_t early =
          std::clamp((cut * leaves + size / 2) / size, least, leaves - least);
      cut = round_up(ceil_div(size * early, leaves), 32);
      std::ranges::nth_element(items, items.begin() + cut, {}, &Ranked::key);
    }
    parallel_for(2, size > 1 << 12 ? 1 : 2, [&](std::int64_t begin, std::int64_t end) {
      if (begin == 0) divide(items.first(cut));
      if (end == 2) divide(items.subspan(cut));
    });
  }

  void order_leaf(std::span<Ranked> items) const {
    if (std::ssize(items) <= strip_rows_) return;
    project(items);
    const std::int64_t cut = ceil_div(std::ssize(items), strip_rows_) / 2 * strip_rows_;
    std::ranges::nth_element(items, items.begin() + cut, {}, &Ranked::key);
    order_leaf(items.first(cut));
    order_leaf(items.subspan(cut));
  }

  struct Cut {
    std::uint32_t key;
    bool is_in_gap;
  };

  static std::uint32_t ordered_bits(float number) {
    const auto bits = std::bit_cast<std::uint32_t>(number);
    return bits >> 31 != 0 ? ~bits : bits | 1U << 31;
  }

  // Sets the keys to the items' places along their longest axis, and finds the best cut
  // across it.
  Cut project(std::span<Ranked> items) const {
    const std::int64_t size = std::ssize(items);
    FloatRows sample(std::clamp<std::int64_t>(size / 4, 2, 64), points_.width);
    std::vector<float> mean(points_.width);
    for (std::int64_t at = 0; at < sample.count; ++at) {
      std::ranges::copy(points_[items[at * size / sample.count].index], sample[at].begin());
      add_scaled(1 / static_cast<float>(sample.count), sample[at], mean);
    }
    for (std::int64_t at = 0; at < sample.count; ++at) add_scaled(-1, mean, sample[at]);
    // Two steps of the power method.
    std::vector<float> axis(sample[0].begin(), sample[0].end());
    std::vector<float> places(sample.count);
    for (int step = 0;; ++step) {
      normalize(axis);
      for (std::int64_t at = 0; at < sample.count; ++at) places[at] = product_of(sample[at], axis);
      if (step == 2) break;
      std::ranges::fill(axis, 0);
      for (std::int64_t at = 0; at < sample.count; ++at) add_scaled(places[at], sample[at], axis);
    }
    const float middle = product_of(mean, axis) + (size > kLeafRows ? best_middle(places) : 0);
    const float near =
        0.1F * std::sqrt(product_of(places, places) / static_cast<float>(sample.count));
    std::int64_t on_the_cut = 0;
    for (Ranked& item : items) {
      prefetch(
          points_[items[std::min<std::int64_t>(&item - items.data() + 8, size - 1)].index].data(),
          points_.width * sizeof(float) - 1);
      const float place = product_of(points_[item.index], axis);
      item.key = ordered_bits(place);
      on_the_cut += std::abs(place - middle) <= near ? 1 : 0;
    }
    return {ordered_bits(middle),
            static_cast<double>(on_the_cut) < tuning::kGapShare * static_cast<double>(size)};
  }

  // The cut whose two sides account for most of the variance of places whose mean is 0.
  static float best_middle(std::vector<float> places) {
    std::ranges::sort(places);
    const auto count = static_cast<int>(places.size());
    float middle = 0;
    double most = 0;
    double sum = 0;
    for (int early = 1; early < count; ++early) {
      sum += places[early - 1];
      const double between = sum * sum / early / (count - early);
      if (between > most) middle = (places[early - 1] + places[early]) / 2;
      most = std::max(most, between);
    }
    return middle;
  }

  static void normalize(std::span<float> axis) {
    double square = 1e-60;
    for (const double value : axis) square += value * value;
    for (float& value : axis) value *= static_cast<float>(1 / std::sqrt(square));
  }

  const FloatRows& points_;
  std::int64_t strip_rows_;
};

// Gives each leaf its `kLeafRows` positions. The item that starts one has the key 1.
Array<int> lay_out_leaves(const CheckedRows& checked, std::span<const Ranked> items) {
  const Array<int> starts = indices_where(std::ssize(items) + 1, [&](std::int64_t at) {
    return at == 0 || at == std::ssize(items) || items[at].key == 1;
  });
  const std::int64_t leaves = std::ssize(starts) - 1;
  Array<int> order(leaves * kLeafRows);
  parallel_each(leaves, 32, [&](std::int64_t leaf) {
    auto next = order.begin() + leaf * kLeafRows;
    std::fill_n(next, kLeafRows, kNoRow);
    for (int at = starts[leaf]; at < starts[leaf + 1]; ++at)
      *next++ = checked.kept[items[at].index];
  });
  while (!order.empty() && order.back() == kNoRow) order.pop_back();
  return order;
}

}  // namespace

std::size_t cluster_bytes(std::int64_t rows, std::int64_t columns) {
  return components_bytes(rows, columns, kComponents) +
         sizeof(float) * rows * (std::min(columns, kComponents) + 8);
}

Array<int> order_by_cluster(const CheckedRows& checked, int metric, bool has_groups,
                            int strip_rows) {
  Array<Ranked> items(checked.size());
  const FloatRows points = reduce(checked, metric, items);
  if (has_groups) set_groups_apart(checked, points, items);
  radix_sort(items);
  Divider(points, strip_rows).divide_runs(items, 1);
  return lay_out_leaves(checked, items);
}

Array<int> order_as_before(const CheckedRows& checked, std::span<const int> positions) {
  Array<Ranked> items = sort_by_key(checked.size(), [&](std::int64_t at) {
    return static_cast<std::uint32_t>(positions[checked.kept[at]]);
  });
  // Leaves end where they ended before, unless these rows are too few to fill those.
  const auto was_first = [&](std::int64_t at) {
    return at == 0 || items[at].key / kLeafRows != items[at - 1].key / kLeafRows;
  };
  const Array<int> firsts = indices_where(checked.size(), was_first);
  const bool keeps_leaves = 5 * checked.size() >= 3 * std::ssize(firsts) * kLeafRows;
  auto next = firsts.begin();
  for (std::int64_t at = 0, rows = 0; at < checked.size(); ++at) {
    const bool ends_leaf = keeps_leaves && next != firsts.end() && *next == at;
    next += ends_leaf ? 1 : 0;
    rows = ends_leaf || rows == kLeafRows ? 1 : rows + 1;
    items[at].key = rows == 1 ? 1 : 0;
  }
  return lay_out_leaves(checked, items);
}

}  // namespace nearkin
