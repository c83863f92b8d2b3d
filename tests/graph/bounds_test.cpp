// No bound may exceed a true distance: each pair must pass every test with its own key as the
// threshold, which is the least that could still admit it.

#include <gtest/gtest.h>

#include <algorithm>
#include <numeric>
#include <string>

#include "corpus/box_tree.hpp"
#include "corpus/order/components.hpp"
#include "corpus/row_math.hpp"
#include "math/axis.h"
#include "math/list.h"
#include "prepared.hpp"
#include "samples.hpp"
#include "sketches/projection.hpp"
#include "sketches/sketch.hpp"

namespace nearkin::test {
namespace {

constexpr std::int64_t kRows = kLeafRows + 40;

// Every row's sketch and bounds, by position.
class Sketched {
 public:
  Sketched(const Job& job, Route route, int fold_width)
      : prepared([&] {
          PlanRequest request =
              graph_of(job.corpus, job.options.metric, route, route == Route::folded);
          request.fold_width = fold_width;
          return prepare(job.corpus, request);
        }()) {
    const std::size_t width = prepared.plan.sketch_width;
    bytes_.resize(2 * kLeafRows * width);
    for (std::int64_t leaf = 0; leaf < 2 && width > 0; ++leaf) {
      leaves_.push_back(sketch_leaf(prepared.plan, {&prepared.corpus, 0, kRows}, leaf, {1, 4, 0},
                                    &bytes_[leaf * kLeafRows * width], &bounds[leaf * kLeafRows]));
    }
  }

  Prepared prepared;
  std::vector<RowBound> bounds = std::vector<RowBound>(2 * kLeafRows);

  const LeafBound& leaf_of(int position) const { return leaves_[position / kLeafRows]; }
  std::vector<int> sketch(int position) const {
    const std::size_t width = prepared.plan.sketch_width;
    std::vector<int> values;
    for (const std::byte byte : std::span(bytes_).subspan(position * width, width)) {
      const bool is_unsigned = prepared.plan.route == Route::folded;
      values.push_back(is_unsigned ? static_cast<int>(byte) : static_cast<std::int8_t>(byte));
    }
    return values;
  }

 private:
  std::vector<std::byte> bytes_;
  std::vector<LeafBound> leaves_;
};

int sum_of_products(const std::vector<int>& x, const std::vector<int>& y) {
  return std::inner_product(x.begin(), x.end(), y.begin(), 0);
}

// Calls `check(sketched, i, j, key)` for some near and far pairs of every metric and kind of data.
template <class Check>
void for_many_pairs(std::uint64_t seed, Route route, bool sparse, const Check& check) {
  for (const Metric metric : kMetrics) {
    for (int number = 0; number < kNumKinds; ++number) {
      if (!can_be_quantized(metric, sparse) && route == Route::quantized) continue;
      const auto kind = static_cast<Kind>(number);
      Random random(++seed);
      SCOPED_TRACE("seed " + std::to_string(seed) + ", " + name_of(kind) + ", " + name_of(metric));
      const int columns = kind == Kind::leading_columns ? 40 : random.pick({1, 2, 9, 40});
      Shape shape = sparse ? Shape{kRows, random.pick({5, 200}), random.pick({2, 12})}
                           : Shape{kRows, columns};
      if (route == Route::boxes) shape.columns = 1 + random.below(kMostBoxColumns);
      const Job job{
          .corpus = store(draw(kind, shape, random), sparse ? Storage::csr32 : Storage::row_major,
                          random.pick({Scalar::float32, Scalar::float64})),
          .options = {.k = kRows - 1, .metric = metric}};
      const Sketched sketched(job, route, route == Route::folded ? random.pick({64, 256}) : 0);
      const Array<int>& positions = sketched.prepared.corpus.positions;
      for (int turn = 0; turn < 6; ++turn) {
        const std::int64_t row = random.below(kRows);
        const List list = reference_list(job, row);
        for (std::size_t at = 0; at < list.size(); at += 1 + at / 4) {
          const double key = metric == Metric::dot ? -list[at].distance : list[at].distance;
          check(sketched, positions[row], positions[list[at].index], key);
        }
      }
    }
  }
}

void expect_filter_to_pass(const Sketched& rows, int i, int j, double key) {
  const Demand demand = demand_for(rows.prepared.plan.space, rows.bounds[i], key, kPlaceholder);
  const LeafBound own = rows.leaf_of(i);
  const LeafBound other = rows.leaf_of(j);
  const std::vector<int> x = rows.sketch(i);
  const std::vector<int> y = rows.sketch(j);
  const int product = rows.prepared.plan.space.product != kDifferences
                          ? sum_of_products(x, y)
                          : std::inner_product(x.begin(), x.end(), y.begin(), 0, std::minus(),
                                               [](int a, int b) { return std::abs(a - b); });
  EXPECT_GE(product, least_product(limits_of(demand, rows.bounds[i], own.steps, other, true, false),
                                   limits_of({}, rows.bounds[j], other.steps, own, false, true)));
  const float unit = 1 / (own.steps * other.steps);
  EXPECT_TRUE(
      may_enter(static_cast<float>(product) * unit, demand, rows.bounds[i], rows.bounds[j]));
}

TEST(Bounds, OfQuantizedDenseRows) {
  for_many_pairs(100, Route::quantized, false, expect_filter_to_pass);
}

TEST(Bounds, OfQuantizedSparseRows) {
  for_many_pairs(300, Route::quantized, true, expect_filter_to_pass);
}

TEST(Bounds, OfFoldedRows) { for_many_pairs(500, Route::folded, true, expect_filter_to_pass); }

// Without noise the rest of each row is nothing but rounding, which is when its norm is least sure.
TEST(Bounds, OfProjectedRows) {
  constexpr std::int64_t kColumns = 70;
  for (std::uint64_t seed = 1; seed <= 30; ++seed) {
    SCOPED_TRACE("seed " + std::to_string(seed));
    Random random(seed);
    const Table narrow =
        draw(static_cast<Kind>(seed % kNumKinds), {kRows, random.pick({2, 30})}, random);
    const Job job{.corpus = store(widened(narrow, kColumns, random.pick({0.0, 1e-3, 1.0}))),
                  .options = {.k = 20, .metric = random.pick({Metric::euclidean, Metric::cosine})}};
    const auto [corpus, plan] =
        prepare(job.corpus, graph_of(job.corpus, job.options.metric, Route::quantized, false));
    FloatRows vectors =
        principal_components(
            Sample(reader_of(corpus.rows), corpus.order, kColumns, plan.space.metric), 16)
            .vectors;
    std::ranges::fill(vectors[15], 0);
    const Projection projection(vectors, plan.centre);
    std::vector<double> coordinates(kRows * 16);
    std::vector<double> errors(kRows);
    projection.apply(plan.space, {&corpus, 0, kRows}, coordinates.data(), errors.data());
    for (std::int64_t row = 0; row < kRows; row += 37) {
      for (const Neighbor& neighbor : reference_list(job, row)) {
        const std::size_t i = corpus.positions[row];
        const std::size_t j = corpus.positions[neighbor.index];
        const double apart =
            std::sqrt(squared_distance({&coordinates[16 * i], 16}, {&coordinates[16 * j], 16}));
        const double reach = std::sqrt(
            reach_of(plan.space.metric, plan.space.width, neighbor.distance, plan.space.slack));
        EXPECT_LE(apart - errors[i] - errors[j], reach * plan.space.prescale);
      }
    }
  }
}

// The neighbour lies exactly on the bound, and a box of one row leaves nothing but the margins.
void expect_boxes_to_pass(const Sketched& rows, int i, int j, double key) {
  const auto& [corpus, plan] = rows.prepared;
  const int metric = plan.space.metric;
  const double slack = plan.space.slack;
  const double reach = box_reach(metric, plan.space.width, key, slack);
  const Coordinates coordinates{corpus.rows, corpus.facts, metric};
  const Tree own(coordinates, {&corpus.order[i], 1}, true);
  const Tree other(coordinates, {&corpus.order[j], 1}, true);
  EXPECT_LE(total_between(metric, own, 0, other, 0), reach);
  if (plan.route != Route::boxes) return;

  const SmallBoxes boxes({&corpus, 0, kRows}, metric);
  Descent descent;
  start_descent(boxes.view(), i, kQueryLabel, &descent);
  for (int node = boxes.first_lowest + j / kBoxRows; node > 0; node /= 2)
    EXPECT_LE(total_to_box(metric, slack, boxes.view(), &descent, node), reach);
  std::array<double, kBoxRows> totals{};
  totals_in_box(metric, slack, boxes.view(), &descent, j - j % kBoxRows, totals.data());
  EXPECT_LE(totals[j % kBoxRows], reach);
}

TEST(Bounds, OfBoxes) {
  for_many_pairs(700, Route::exact, false, expect_boxes_to_pass);
  for_many_pairs(1100, Route::boxes, false, expect_boxes_to_pass);
  for_many_pairs(1300, Route::boxes, true, expect_boxes_to_pass);
}

// No axis parts two rows further than the one from the first to the second.
TEST(Bounds, OfPlacesAlongAnAxis) {
  for_many_pairs(900, Route::quantized, false, [](const Sketched& rows, int i, int j, double key) {
    const Space& space = rows.prepared.plan.space;
    std::vector<int> axis = rows.sketch(j);
    std::ranges::transform(axis, rows.sketch(i), axis.begin(), std::minus());
    const int square = sum_of_products(axis, axis);
    if (has(space.metric, kNegated | kMagnitudes) || square == 0) return;
    const auto place_of = [&](int position) {
      return static_cast<float>(sum_of_products(axis, rows.sketch(position))) *
             place_unit(square, rows.leaf_of(position).steps);
    };
    const float reach = demand_for(space, rows.bounds[i], key, kPlaceholder).weight1;
    EXPECT_LE(place_of(j), farthest_place(place_of(i), reach, rows.bounds[j].spread1));
    EXPECT_TRUE(may_reach(front_of_row(place_of(i), reach, rows.bounds[i].spread1),
                          front_of_row(-place_of(j), -INFINITY, rows.bounds[j].spread1)));
  });
}

}  // namespace
}  // namespace nearkin::test
