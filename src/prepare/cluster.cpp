#include "prepare/cluster.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

#include "platform/clones.hpp"
#include "platform/prefix.hpp"
#include "platform/radix_sort.hpp"
#include "prepare/components.hpp"
#include "prepare/fetch.hpp"

namespace nearkin {
namespace {

constexpr std::int64_t kComponents = 32;
constexpr int kCellBits = 10;
constexpr std::int64_t kCellRows = 384;
constexpr std::int64_t kLeafRows = 32;
constexpr std::int64_t kGrainRows = 192;

std::int64_t num_cells(std::int64_t rows) {
  return std::min<std::int64_t>(ceil_div(rows, kCellRows), 1 << kCellBits);
}

// Gives the row at each position a few coordinates, of about the size of 1. It also gives it a
// class of size, since a few huge rows would spoil a panel's scale.
FloatRows reduce(const Plan& plan, const Side& side, std::span<std::uint32_t> classes) {
  const ScaledRows rows(plan, side);
  const std::int64_t columns = side.rows.columns;
  const bool is_narrow = columns <= kComponents;
  const Directions components =
      is_narrow ? Directions() : Directions(principal_components(rows, kComponents).vectors);
  FloatRows points(side.size(), std::min(columns, kComponents));
  parallel_for(side.size(), kGrainRows, [&](std::int64_t begin, std::int64_t end) {
    Array<double> scratch(columns);
    FloatRows batch(Directions::kRowsAtOnce, columns);
    for (std::int64_t first = begin; first < end; first += batch.count) {
      const std::int64_t count = std::min(batch.count, end - first);
      for (std::int64_t at = 0; at < count; ++at) {
        fetch_ahead({&side, begin, end - begin}, first + at - begin);
        const double peak = rows.read(side.order[first + at], 1e9, scratch,
                                      is_narrow ? points[first + at] : batch[at]);
        classes[first + at] = std::ilogb(std::max(4 * peak, 1.0)) / 4;
      }
      if (!is_narrow) components.multiply(batch.values.data(), count, points[first].data());
    }
  });
  return points;
}

NEARKIN_VECTOR_CLONES int nearest_centre(float half_square, std::span<const float> halves,
                                         const float* products) {
  // A centre's number takes the last bits of its distance, so that one minimum finds both.
  constexpr int kMask = (1 << kCellBits) - 1;
  const auto count = static_cast<int>(halves.size());
  int least = INT32_MAX;
  for (int at = 0; at < count; ++at) {
    const int bits = std::bit_cast<int>(half_square + halves[at] - products[at]);
    least = std::min(least, (bits & ~kMask) | at);
  }
  return least & kMask;
}

Array<int> nearest_centres(const FloatRows& points, const FloatRows& centres) {
  const Directions directions(centres);
  std::vector<float> halves(centres.count);
  for (std::int64_t at = 0; at < centres.count; ++at) {
    halves[at] = product_of(centres[at], centres[at]) / 2;
  }
  Array<int> cells(points.count);
  parallel_for(points.count, kGrainRows, [&](std::int64_t begin, std::int64_t end) {
    FloatRows products(Directions::kRowsAtOnce, directions.count());
    for (std::int64_t first = begin; first < end; first += products.count) {
      const std::int64_t count = std::min(products.count, end - first);
      directions.multiply(points[first].data(), count, products.values.data());
      for (std::int64_t at = 0; at < count; ++at) {
        const float square = product_of(points[first + at], points[first + at]);
        cells[first + at] = nearest_centre(square / 2, halves, products[at].data());
      }
    }
  });
  return cells;
}

FloatRows rows_at(const FloatRows& points, std::span<const int> chosen) {
  FloatRows sample(std::ssize(chosen), points.width);
  for (std::int64_t at = 0; at < sample.count; ++at) {
    std::ranges::copy(points[chosen[at]], sample[at].begin());
  }
  return sample;
}

FloatRows sample_of(const FloatRows& points, std::int64_t most) {
  return rows_at(points, sample_rows(points.count, most));
}

// Lloyd's algorithm on a sample.
FloatRows find_centres(const FloatRows& points, std::int64_t count) {
  constexpr int kIterations = 4;
  const FloatRows sample = sample_of(points, 24 * count);
  FloatRows centres = sample_of(sample, count);
  for (int iteration = 0; iteration < kIterations; ++iteration) {
    const Array<int> cells = nearest_centres(sample, centres);
    std::vector<float> sizes(count);
    for (const int cell : cells) {
      if (sizes[cell]++ == 0) std::ranges::fill(centres[cell], 0);
    }
    for (std::int64_t at = 0; at < sample.count; ++at) {
      add_scaled(1 / sizes[cells[at]], sample[at], centres[cells[at]]);
    }
  }
  return centres;
}

FloatRows chained(const FloatRows& centres) {
  FloatRows nearness = Directions(centres).multiply(centres);
  std::vector<float> squares(centres.count);
  for (std::int64_t at = 0; at < centres.count; ++at) squares[at] = nearness[at][at];
  for (std::int64_t at = 0; at < centres.count; ++at) add_scaled(-0.5, squares, nearness[at]);
  return rows_at(centres, chain_of(nearness));
}

// Orders the points of one cell.
class Halver {
 public:
  // `heading` points from the cell before to the one after.
  Halver(const FloatRows& points, std::span<const float> heading)
      : points_(points), heading_(heading) {}

  // `first` is the position of the first item.
  void halve(std::span<Ranked> items, std::int64_t first) const {
    // The cut is the edge of a panel, or else of a strip, that is nearest to the middle.
    const std::int64_t size = std::ssize(items);
    std::int64_t cut = 0;
    for (const std::int64_t unit : {std::int64_t{kPanelRows}, kLeafRows}) {
      if (cut <= 0 || cut >= size) cut = (first + (size + unit) / 2) / unit * unit - first;
    }
    if (cut <= 0 || cut >= size) return;

    const std::vector<float> axis = longest_axis(items);
    for (Ranked& item : items) {
      const auto bits = std::bit_cast<std::uint32_t>(product_of(points_[item.index], axis));
      item.key = bits >> 31 != 0 ? ~bits : bits | 1U << 31;
    }
    std::ranges::nth_element(items, items.begin() + cut, {}, &Ranked::key);
    parallel_for(2, size > 1 << 12 ? 1 : 2, [&](std::int64_t begin, std::int64_t end) {
      if (begin == 0) halve(items.first(cut), first);
      if (end == 2) halve(items.subspan(cut), first + cut);
    });
  }

 private:
  // Two steps of the power method on a sample.
  std::vector<float> longest_axis(std::span<const Ranked> items) const {
    const std::int64_t size = std::ssize(items);
    FloatRows sample(std::clamp<std::int64_t>(size / 4, 2, 64), points_.width);
    std::vector<float> mean(points_.width);
    for (std::int64_t at = 0; at < sample.count; ++at) {
      std::ranges::copy(points_[items[at * size / sample.count].index], sample[at].begin());
      add_scaled(1 / static_cast<float>(sample.count), sample[at], mean);
    }
    for (std::int64_t at = 0; at < sample.count; ++at) add_scaled(-1, mean, sample[at]);
    std::vector<float> axis(sample[0].begin(), sample[0].end());
    for (int step = 0; step < 2; ++step) {
      const float factor = 1 / std::sqrt(product_of(axis, axis) + 1e-30F);
      std::vector<float> next(points_.width);
      for (std::int64_t at = 0; at < sample.count; ++at) {
        add_scaled(factor * product_of(sample[at], axis), sample[at], next);
      }
      axis = std::move(next);
    }
    if (product_of(axis, heading_) < 0) std::ranges::transform(axis, axis.begin(), std::negate());
    return axis;
  }

  const FloatRows& points_;
  std::span<const float> heading_;
};

// The positions of `side`, in their new order.
Array<Ranked> sort_positions(const Plan& plan, const Side& side) {
  Array<std::uint32_t> classes(side.size());
  const FloatRows points = reduce(plan, side, classes);
  const FloatRows centres = chained(find_centres(points, num_cells(points.count)));
  const Array<int> cells = nearest_centres(points, centres);
  Array<Ranked> sorted = sort_by_key(
      side.size(), [&](std::int64_t at) { return classes[at] << kCellBits | cells[at]; });
  const Array<int> starts = indices_where(side.size() + 1, [&](std::int64_t at) {
    return at == 0 || at == side.size() || sorted[at].key != sorted[at - 1].key;
  });
  parallel_for(std::ssize(starts) - 1, 1, [&](std::int64_t run, std::int64_t /*end*/) {
    const std::span<Ranked> items(sorted.data() + starts[run], sorted.data() + starts[run + 1]);
    const std::int64_t cell = cells[items[0].index];
    const std::span<const float> next = centres[std::min(cell + 1, centres.count - 1)];
    std::vector<float> heading(next.begin(), next.end());
    add_scaled(-1, centres[std::max<std::int64_t>(cell - 1, 0)], heading);
    Halver(points, heading).halve(items, starts[run]);
  });
  return sorted;
}

}  // namespace

std::vector<int> chain_of(const FloatRows& nearness) {
  std::vector<int> chain(nearness.count);
  std::iota(chain.begin(), chain.end(), 0);
  for (auto last = chain.begin(); chain.end() - last > 1; ++last) {
    const auto to_last = [row = nearness[*last]](int other) { return row[other]; };
    std::iter_swap(last + 1, std::ranges::max_element(last + 1, chain.end(), {}, to_last));
  }
  return chain;
}

std::size_t cluster_bytes(const Side& side) {
  const std::int64_t cells = num_cells(side.size());
  return components_bytes(side, kComponents) +
         sizeof(float) * (side.size() * (kComponents + 8) + cells * cells);
}

void order_by_cluster(const Plan& plan, Side& side) {
  reorder(side, sort_positions(plan, side));
  side.is_clustered = true;
}

void order_as_before(Side& side, std::span<const int> positions) {
  reorder(side, sort_by_key(side.size(), [&](std::int64_t at) {
            return static_cast<std::uint32_t>(positions[side.order[at]]);
          }));
  side.is_clustered = true;
}

}  // namespace nearkin
