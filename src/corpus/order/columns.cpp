#include <algorithm>
#include <array>
#include <bit>
#include <numeric>

#include "corpus/coordinates.hpp"
#include "corpus/order/order.hpp"
#include "math/boxes.h"
#include "platform/numbers.hpp"
#include "platform/parallel.hpp"

namespace nearkin {
namespace {

constexpr std::int64_t kGrainRows = 1 << 13;

template <class Value, int kColumns>
struct Point {
  std::array<Value, kColumns> values;
  int row;
};

// By the differences within a few pairs of points.
template <class Value, int kColumns>
int widest_column(std::span<Point<Value, kColumns>> points) {
  const std::size_t stride =
      std::max<std::size_t>(points.size() / (points.size() > 1024 ? 64 : 16), 1);
  std::array<double, kColumns> spreads{};
  for (std::size_t at = stride; at < points.size(); at += stride) {
    const auto& other = points[(at + points.size() / 2) % points.size()].values;
    for (int column = 0; column < kColumns; ++column)
      spreads[column] += std::abs(points[at].values[column] - other[column]);
  }
  return static_cast<int>(std::ranges::max_element(spreads) - spreads.begin());
}

// Moves the points that are `is_early` to the front, and returns their number. Unlike the
// library's, it has no branch to mispredict.
template <class Point, class IsEarly>
std::size_t partition_alone(std::span<Point> points, const IsEarly& is_early) {
  std::size_t count = 0;
  for (Point& point : points) {
    const bool goes_early = is_early(point);
    std::swap(point, points[count]);
    count += goes_early ? 1 : 0;
  }
  return count;
}

// The same on all threads, which would otherwise idle through the first cuts. Each stretch is
// parted by itself, and then the late points before the cut change places with the early ones after
// it.
template <class Point, class IsEarly>
std::size_t partition(std::span<Point> points, const IsEarly& is_early) {
  constexpr std::size_t kStretch = 1 << 14;
  if (points.size() < 16 * kStretch || current_threads() == 1)
    return partition_alone(points, is_early);
  std::vector<std::size_t> counts(ceil_div(points.size(), kStretch));
  parallel_for(std::ssize(points), kStretch, [&](std::int64_t begin, std::int64_t end) {
    counts[begin / kStretch] = partition_alone(points.subspan(begin, end - begin), is_early);
  });
  const std::size_t cut = std::reduce(counts.begin(), counts.end());
  std::vector<std::pair<std::span<Point>, Point*>> swaps;
  std::span<Point> early;
  for (std::size_t own = 0, other = cut / kStretch; own * kStretch < cut; ++own) {
    const std::size_t end = std::min((own + 1) * kStretch, cut);
    for (std::size_t late = own * kStretch + counts[own]; late < end;) {
      for (; early.empty(); ++other) {
        const std::size_t first = std::max(other * kStretch, cut);
        early = points.subspan(first, std::max(other * kStretch + counts[other], first) - first);
      }
      const std::size_t count = std::min(end - late, early.size());
      swaps.emplace_back(early.first(count), &points[late]);
      early = early.subspan(count);
      late += count;
    }
  }
  parallel_each(std::ssize(swaps), 1, [&](std::int64_t at) {
    std::swap_ranges(swaps[at].first.begin(), swaps[at].first.end(), swaps[at].second);
  });
  return cut;
}

// As `std::nth_element`, with pivots that a sample puts close to the cut.
template <class Point>
void select(std::span<Point> points, std::size_t cut, int column) {
  std::array<std::decay_t<decltype(points[0].values[0])>, 255> sample{};
  while (cut > 0 && cut < points.size()) {
    const std::size_t size = points.size() > 4096 ? sample.size() : points.size() > 128 ? 15 : 1;
    for (std::size_t at = 0; at < size; ++at)
      sample[at] = points[(2 * at + 1) * points.size() / (2 * size)].values[column];
    // The pivot errs toward the middle, so that the cut falls in the smaller part.
    const std::size_t rank = (cut * size * 7 / points.size() + size / 2) / 8;
    std::nth_element(sample.begin(), sample.begin() + rank, sample.begin() + size);
    const auto pivot = sample[rank];
    std::size_t count = partition(points, [&](const Point& p) { return p.values[column] < pivot; });
    if (count == 0) {
      count = partition(points, [&](const Point& p) { return p.values[column] == pivot; });
      if (count >= cut) return;
    }
    points = cut < count ? points.first(count) : points.subspan(count);
    cut -= cut < count ? 0 : count;
  }
}

template <class Point>
void halve(std::span<Point> points) {
  if (points.size() <= kBoxRows) return;
  const std::size_t cut = std::bit_floor(points.size() - 1);
  select(points, cut, widest_column(points));
  if (points.size() <= kGrainRows) {
    halve(points.first(cut));
    return halve(points.subspan(cut));
  }
  parallel_each(
      2, 1, [&](std::int64_t half) { halve(half == 0 ? points.first(cut) : points.subspan(cut)); });
}

template <class Value, int kColumns>
Array<int> order_points(const CheckedRows& checked, int metric) {
  const Coordinates coordinates{checked.rows, checked.survey.facts, metric};
  Array<Point<Value, kColumns>> points(checked.size());
  parallel_each(checked.size(), kGrainRows, [&](std::int64_t at) {
    coordinates.fetch_ahead(checked.kept, at);
    std::array<double, kColumns> values{};
    coordinates.read(checked.kept[at], {}, std::span(values).first(coordinates.size()));
    std::ranges::copy(values, points[at].values.begin());
    points[at].row = checked.kept[at];
  });
  halve(std::span(points));
  Array<int> order(checked.size());
  parallel_each(checked.size(), kGrainRows, [&](std::int64_t at) { order[at] = points[at].row; });
  return order;
}

}  // namespace

Array<int> order_by_columns(const CheckedRows& checked, int metric) {
  if (num_coordinates(metric, checked.rows.columns) > 3)
    return order_points<double, kMostBoxColumns>(checked, metric);
  // Where the coordinates are stored floats, points of half the size lose nothing.
  const bool are_floats =
      !checked.rows.is_float64 && !uses_unit_rows(metric) && !has(metric, kSphere);
  return are_floats ? order_points<float, 3>(checked, metric)
                    : order_points<double, 3>(checked, metric);
}

}  // namespace nearkin
