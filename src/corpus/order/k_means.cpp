#include "corpus/order/k_means.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <numeric>

#include "corpus/sample.hpp"
#include "platform/clones.hpp"
#include "platform/prefetch.hpp"
#include "tuning/constants.hpp"

namespace nearkin {
namespace {

// A centre's number takes the last bits of half its squared distance, so that one minimum finds
// both.
constexpr int kMask = std::bit_ceil<unsigned>(tuning::kMostCentres) - 1;

NEARKIN_VECTOR_CLONES int nearest_centre(float half_square, std::span<const float> halves,
                                         const float* products) {
  const auto count = static_cast<int>(halves.size());
  int least = INT32_MAX;
  for (int at = 0; at < count; ++at) {
    const int bits = std::bit_cast<int>(half_square + halves[at] - products[at]);
    least = std::min(least, (bits & ~kMask) | at);
  }
  return least;
}

// Points and centres are taken about `origin`, since float32 could not tell far ones apart.
struct Centres {
  std::vector<float> origin;
  FloatRows rows;
};

// Sets each key to the bits of `nearest_centre` that `mask` has.
void assign(const FloatRows& points, const Centres& centres, std::span<Ranked> items, int mask) {
  constexpr std::int64_t kAhead = 12;
  const Directions directions(centres.rows);
  std::vector<float> halves(centres.rows.count);
  for (std::int64_t at = 0; at < centres.rows.count; ++at)
    halves[at] = product_of(centres.rows[at], centres.rows[at]) / 2;
  parallel_for(std::ssize(items), 384, [&](std::int64_t begin, std::int64_t end) {
    FloatRows batch(Directions::kRowsAtOnce, points.width);
    FloatRows products(batch.count, directions.count());
    for (std::int64_t first = begin; first < end; first += batch.count) {
      const std::int64_t count = std::min(batch.count, end - first);
      for (std::int64_t at = 0; at < count; ++at) {
        prefetch(points[items[std::min(first + at + kAhead, end - 1)].index].data(),
                 points.width * sizeof(float) - 1);
        std::ranges::transform(points[items[first + at].index], centres.origin, batch[at].begin(),
                               std::minus());
      }
      directions.multiply(batch.values.data(), count, products.values.data());
      for (std::int64_t at = 0; at < count; ++at) {
        items[first + at].key = mask & nearest_centre(product_of(batch[at], batch[at]) / 2, halves,
                                                      products[at].data());
      }
    }
  });
}

// Adds centres up to `count`, from the points that are far from those that there are. A cluster
// without a centre of its own would be shared out among its neighbours.
void add_centres(const FloatRows& points, std::span<const Ranked> sample, std::int64_t count,
                 Centres& centres) {
  const auto weight_of = [](const Ranked& item) {
    return std::pow<double>(std::bit_cast<float>(item.key & ~kMask), 2) + 1e-100;
  };
  const double total =
      std::transform_reduce(sample.begin(), sample.end(), 0.0, std::plus(), weight_of);
  const double step = total / static_cast<double>(count - centres.rows.count);
  double due = step / 2;
  for (const Ranked& item : sample) {
    due -= weight_of(item);
    if (due > 0 || centres.rows.count == count) continue;
    due = std::fmod(due, step) + step;
    centres.rows.values.resize(++centres.rows.count * points.width);
    std::ranges::transform(points[item.index], centres.origin,
                           centres.rows[centres.rows.count - 1].begin(), std::minus());
  }
}

// Lloyd's algorithm on a sample. The first rounds also add the centres.
Centres find_centres(const FloatRows& points, std::span<const Ranked> items, std::int64_t count) {
  constexpr std::array kEighths{3, 5, 7, 8, 8, 8};
  constexpr std::int64_t kRowsEach = 32;
  std::vector<Ranked> sample;
  for (const int at : sample_rows(std::ssize(items), kRowsEach * count))
    sample.push_back({0, items[at].index});
  Centres centres{std::vector<float>(points.width), FloatRows(0, points.width)};
  for (const Ranked& item : sample)
    add_scaled(1 / static_cast<float>(sample.size()), points[item.index], centres.origin);
  for (const int eighths : kEighths) {
    const std::int64_t wanted = (count * eighths + 7) / 8;
    if (wanted > centres.rows.count) add_centres(points, sample, wanted, centres);
    assign(points, centres, sample, ~0);
    std::vector<float> sizes(count);
    for (const Ranked& item : sample) {
      if (sizes[item.key & kMask]++ == 0)
        std::ranges::transform(centres.origin, centres.rows[item.key & kMask].begin(),
                               std::negate());
    }
    for (const Ranked& item : sample)
      add_scaled(1 / sizes[item.key & kMask], points[item.index], centres.rows[item.key & kMask]);
  }
  return centres;
}

// Starts with the outermost centre, and puts after each the nearest that is left.
FloatRows chained(const FloatRows& centres) {
  const FloatRows products = Directions(centres).multiply(centres);
  std::vector<int> chain(centres.count);
  std::iota(chain.begin(), chain.end(), 0);
  FloatRows ordered(centres.count, centres.width);
  for (auto next = chain.begin(); next != chain.end(); ++next) {
    const auto distance = [&](int other) {
      const float square = products[other][other];
      return next == chain.begin() ? -square : square - 2 * products[next[-1]][other];
    };
    std::iter_swap(next, std::ranges::min_element(next, chain.end(), {}, distance));
    std::ranges::copy(centres[*next], ordered[next - chain.begin()].begin());
  }
  return ordered;
}

}  // namespace

void sort_by_centre(const FloatRows& points, std::span<Ranked> items, std::int64_t count) {
  Centres centres = find_centres(points, items, count);
  centres.rows = chained(centres.rows);
  assign(points, centres, items, kMask);
  radix_sort(items);
}

}  // namespace nearkin
