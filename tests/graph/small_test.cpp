// Each path through the kernels once, on few enough rows for compute-sanitizer and Oclgrind.

#include "every_kernel.hpp"
#include "samples.hpp"
#include "switched.hpp"

namespace nearkin::test {
namespace {

class Small : public EveryKernel {
 protected:
  void expect_right_on(Route route, const Job& job) const {
    Options options = here(job.options);
    options.route = route;
    if (route == Route::folded) options.fold_width = 64;
    EXPECT_EQ(Judge(job).fault_in(run(job, options)), "") << describe(job, options);
  }

  Route sparse_route() const { return on_cpu() ? Route::inverted : Route::folded; }

  static Input dense(Kind kind, Shape shape) {
    return store(draw(kind, shape), Storage::row_major, Scalar::float32);
  }
  static Input sparse(Kind kind, std::int64_t rows) {
    return store(draw(kind, {rows, 50, 3}), Storage::csr32);
  }
};
NEARKIN_ON_EVERY_KERNEL(Small);

TEST_P(Small, DenseGraphOverTwoLeaves) {
  expect_right_on(Route::quantized, {.corpus = dense(Kind::bell, {260, 9}), .options = {.k = 3}});
}

TEST_P(Small, DenseSearchOfWideRows) {
  expect_right_on(Route::quantized, {.corpus = dense(Kind::uniform, {30, 140}),
                                     .queries = store(draw(Kind::uniform, {9, 140})),
                                     .options = {.k = 2, .metric = Metric::correlation}});
}

// Enough pairs of wide rows for a device to sort them before it computes their distances.
TEST_P(Small, EveryPairOfWideRows) {
  expect_right_on(Route::quantized, {.corpus = dense(Kind::uniform, {30, 128}),
                                     .queries = store(draw(Kind::uniform, {18, 128})),
                                     .options = {.radius = 100}});
}

// Points on a line, in no order.
Input line(int rows, double first, int columns) {
  std::vector<std::vector<double>> points;
  for (int at = 0; at < rows; ++at) {
    points.emplace_back(columns, at % 2);
    points.back()[0] = first + at * 11 % rows;
  }
  return store(table_of(points), Storage::row_major, Scalar::float32);
}

// Only the ends of the two lines are near each other, so a few rows of one tile are left.
TEST_P(Small, GatheredRowsOfOrderedLeaves) {
  const Switched tree(Optimization::tree, Switch::forced);
  const Switched gathering(Optimization::gathering, Switch::forced);
  for (const int columns : {2, 65}) {
    expect_right_on(Route::quantized, {.corpus = line(columns == 2 ? 300 : 70, 0, columns),
                                       .queries = line(20, 70, columns),
                                       .options = {.radius = 9}});
  }
  EXPECT_GT(tree.uses(), 0);
  if (!on_cpu() && !is_hybrid()) {
    EXPECT_GT(gathering.uses(), 0);
  }
}

TEST_P(Small, BranchesOfOrderedRows) {
  const Switched tree(Optimization::tree, Switch::forced);
  const Switched axes(Optimization::axes, Switch::forced);
  expect_right_on(Route::quantized,
                  {.corpus = line(40, 0, 2), .queries = line(9, 70, 2), .options = {.k = 2}});
}

TEST_P(Small, Boxes) {
  expect_right_on(Route::boxes, {.corpus = dense(Kind::bell, {70, 3}), .options = {.k = 3}});
  expect_right_on(Route::boxes, {.corpus = store(draw(Kind::counts, {40, 5, 3}), Storage::csr32),
                                 .options = {.metric = Metric::chebyshev, .radius = 1}});
}

TEST_P(Small, SparseGraphWithGroups) {
  Random random(1);
  expect_right_on(sparse_route(), {.corpus = sparse(Kind::uniform, 70),
                                   .options = {.k = 3, .metric = Metric::cosine},
                                   .groups = draw_groups(70, random)});
}

TEST_P(Small, QuantizedSparseRadius) {
  Job job{.corpus = sparse(Kind::signed_counts, 60), .options = {.metric = Metric::dot}};
  job.options.radius = 2;
  expect_right_on(Route::quantized, job);
}

TEST_P(Small, AFilterThatPassesEverything) {
  expect_right_on(Route::quantized,
                  {.corpus = dense(Kind::huge_column, {90, 4}), .options = {.k = 40}});
}

// On a device, both the lists and what is merged into them are longer than a work-group.
TEST_P(Small, LongListsWithTies) {
  expect_right_on(Route::exact, {.corpus = dense(Kind::counts, {300, 2}),
                                 .queries = store(draw(Kind::counts, {3, 2})),
                                 .options = {.k = 150}});
}

// Every row lists the long ones, which a device reads in runs.
TEST_P(Small, SparseRowsOfVeryUnequalLength) {
  const Switched long_rows(Optimization::long_rows);
  Table table = draw(Kind::bell, {12, 900, 4});
  table.rows[0] = draw(Kind::bell, {1, 900}).rows[0];
  table.rows[7] = draw(Kind::uniform, {1, 899}).rows[0];
  for (const Metric metric : kMetrics) {
    const Job job{.corpus = store(table, Storage::csr32), .options = {.k = 11, .metric = metric}};
    expect_right_on(on_cpu() ? Route::inverted : Route::folded, job);
  }
  EXPECT_EQ(long_rows.uses() > 0, !on_cpu() && !is_hybrid());
}

TEST_P(Small, ExactDense) {
  expect_right_on(Route::exact, {.corpus = dense(Kind::counts, {70, 11}),
                                 .options = {.k = 3, .metric = Metric::manhattan}});
}

TEST_P(Small, Differences) {
  expect_right_on(Route::quantized, {.corpus = dense(Kind::bell, {70, 11}),
                                     .options = {.k = 3, .metric = Metric::manhattan}});
}

TEST_P(Small, Bits) {
  Random random(1);
  expect_right_on(Route::bits, {.corpus = pack(draw_bits({70, 72}, 0.3, random)),
                                .options = {.k = 3, .metric = Metric::tanimoto, .packed = true}});
}

TEST_P(Small, ExactSparse) {
  expect_right_on(Route::exact, {.corpus = sparse(Kind::counts, 70),
                                 .options = {.k = 3, .metric = Metric::jaccard, .radius = 0.6}});
}

}  // namespace
}  // namespace nearkin::test
