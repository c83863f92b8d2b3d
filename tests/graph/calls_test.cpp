// What surrounds a job: indexes, the caller's buffers and floating-point mode, progress and stops.

#include <algorithm>
#include <cfenv>
#include <stdexcept>
#include <thread>

#ifdef __SSE2__
#include <xmmintrin.h>
#endif

#include "every_kernel.hpp"
#include "samples.hpp"

namespace nearkin::test {
namespace {

class Calls : public EveryKernel {};
NEARKIN_ON_EVERY_KERNEL(Calls);

TEST(Defaults, AreFiveEuclideanNeighborsOnTheCpuForALittleJob) {
  const Job job{.corpus = store(draw(Kind::bell, {40, 5}))};
  const Neighbors graph = knn_graph(job.corpus);
  EXPECT_EQ(graph.k, 5);
  EXPECT_EQ(graph.stats.backend, Backend::cpu);
  EXPECT_EQ(Judge(job).fault_in(graph), "");
}

TEST_P(Calls, AnIndexAnswersDifferentSearches) {
  for (const Metric metric : kMetrics) {
    for (const Storage storage : kDenseAndSparse) {
      const Input corpus = store(draw(Kind::uniform, {270, 40, 12}), storage, Scalar::float32);
      // The second batch is negative and far longer than anything that the index has seen.
      Job near{.corpus = corpus,
               .queries = store(corpus.table.slice(5, 25), storage),
               .options = {.k = 3, .metric = metric}};
      Job far{.corpus = corpus,
              .queries = store(draw(Kind::every_scale, {30, 40, 12})),
              .options = {.k = 40, .metric = metric}};
      Job around = near;
      around.options.k.reset();
      set_radius(around, 0, 6);

      for (const Options& options : variants_of(near)) {
        const Index index(corpus.matrix, options);
        for (const Job* job : {&near, &far, &around}) {
          const SearchOptions goal{.k = job->options.k, .radius = job->options.radius};
          EXPECT_EQ(Judge(*job).fault_in(index.search(*job->queries, goal)), "")
              << describe(*job, options);
        }
      }
    }
  }
}

TEST_P(Calls, AnIndexKeepsEveryCopyThatALaterSearchMayWant) {
  const Job job{.corpus = store(draw(Kind::copies, {400, 6})),
                .queries = store(draw(Kind::bell, {10, 6})),
                .options = {.k = 150}};
  const Index index(job.corpus.matrix.view(), here({.k = 1}));
  EXPECT_EQ(Judge(job).fault_in(index.search(*job.queries, {.k = 150})), "");
}

TEST_P(Calls, AnIndexKeepsItsMatrixAlive) {
  const Index index(Matrix::dense(3, 1, std::vector<float>{1, 5, 2}), here());
  EXPECT_EQ(index.rows(), 3);
  EXPECT_EQ(index.columns(), 1);
  EXPECT_EQ(list_of(index.search(store(column_of({4})), {.k = 2}), 0), (List{{1, 1}, {2, 2}}));
}

TEST_P(Calls, SeveralThreadsSearchOneIndex) {
  for (const Storage storage : kDenseAndSparse) {
    const Input corpus = store(draw(Kind::bell, {600, 30, 10}), storage);
    const Index index(corpus.matrix, here());
    std::vector<std::jthread> threads;
    for (std::int64_t number = 1; number <= 4; ++number) {
      threads.emplace_back([&, number] {
        const Job job{.corpus = corpus,
                      .queries = store(draw(Kind::bell, {20 * number, 30, 10}), storage),
                      .options = {.k = 3 * number}};
        const Judge judge(job);
        for (int repeat = 0; repeat < 4; ++repeat) {
          EXPECT_EQ(judge.fault_in(index.search(*job.queries, {.k = job.options.k})), "");
        }
      });
    }
  }
}

TEST_P(Calls, NoQueriesGiveNoLists) {
  const Input corpus = store(draw(Kind::bell, {10, 3}));
  for (const Storage storage : kDenseAndSparse) {
    expect_right({.corpus = corpus, .queries = store({.columns = 3, .rows = {}}, storage)});
  }
}

TEST_P(Calls, ResultsGoIntoTheCallersTablesAndNoFurther) {
  const Input data = store(draw(Kind::copies, {300, 9}));
  const auto expect_same = [](const Neighbors& expected, const auto& write) {
    std::vector<std::int64_t> indices(expected.indices.size() + 2, -7);
    std::vector<double> distances(indices.size(), -7);
    write(OutputView{.indices = &indices[1], .distances = &distances[1]});
    EXPECT_TRUE(std::equal(expected.indices.begin(), expected.indices.end(), &indices[1]));
    EXPECT_TRUE(std::equal(expected.distances.begin(), expected.distances.end(), &distances[1]));
    EXPECT_EQ(std::ranges::count(indices, -7), 2);
    EXPECT_EQ(std::ranges::count(distances, -7), 2);
  };
  const Options options = here({.k = 4, .include_self = true});
  expect_same(knn_graph(data, options),
              [&](const OutputView& output) { knn_graph(data, options, output); });
  const Index index(data.matrix, here());
  expect_same(index.search(data, {.k = 3}),
              [&](const OutputView& output) { index.search(data, {.k = 3}, output); });
}

TEST_P(Calls, StatsSayWhatRan) {
  const Job job{.corpus = store(draw(Kind::uniform, {300, 200, 20}), Storage::csr32),
                .options = {.fold_width = 128}};
  for (const Options& options : variants_of(job)) {
    SCOPED_TRACE(describe(job, options));
    const Stats stats = run(job, options).stats;
    const bool is_left_to_host = options.kernel == "hybrid" && stats.route == Route::exact;
    EXPECT_EQ(stats.backend, is_left_to_host ? Backend::cpu : options.backend);
    EXPECT_FALSE(stats.device.empty());
    EXPECT_NE(stats.route, Route::automatic);
    EXPECT_GT(stats.compute_seconds, 0);
    if (options.route == Route::automatic) continue;
    EXPECT_EQ(stats.route, options.route);
    if (stats.route == Route::exact) {
      EXPECT_GT(stats.tiled_pairs_per_row, 0);
    } else if (stats.route != Route::inverted) {
      EXPECT_EQ(stats.kernel, options.kernel);
      EXPECT_GE(stats.sketch_width, 128);
    }
  }
}

TEST_P(Calls, StatsCountEmptyAndRepeatedRows) {
  for (const Storage storage : kDenseAndSparse) {
    const Input data = store(column_of({0, 3, 3, 0, 3, 3, 8, 0}), storage);
    const Stats stats = knn_graph(data, here({.k = 1})).stats;
    EXPECT_EQ(stats.empty_rows, 3);
    EXPECT_EQ(stats.repeated_rows, 5);
  }
}

// Exact answers alone would not notice a bound that has become uselessly loose.
TEST_P(Calls, TheFilterRulesOutMostPairs) {
  constexpr std::int64_t kRows = 4000;
  const Input data = store(draw(Kind::bell, {kRows, 32}));
  for (const Metric metric : {Metric::euclidean, Metric::cosine, Metric::dot}) {
    const Stats stats = knn_graph(data, here({.metric = metric, .route = Route::quantized})).stats;
    EXPECT_LT(stats.candidates_per_row + stats.tiled_pairs_per_row, kRows / 4) << name_of(metric);
  }
}

TEST_P(Calls, ProgressRisesToOneOnTheCallingThread) {
  const auto caller = std::this_thread::get_id();
  std::vector<double> shares;
  const auto record = [&](double share) {
    EXPECT_EQ(std::this_thread::get_id(), caller);
    shares.push_back(share);
  };
  knn_graph(store(draw(Kind::bell, {2000, 16})), here({.progress = record}));
  ASSERT_FALSE(shares.empty());
  EXPECT_TRUE(std::ranges::is_sorted(shares));
  EXPECT_GE(shares.front(), 0);
  EXPECT_EQ(shares.back(), 1);
}

TEST_P(Calls, AStopEndsTheJobAndHarmsNoLaterOne) {
  const Job job{.corpus = store(draw(Kind::bell, {1000, 16}))};
  const Index index(job.corpus.matrix, here());
  const std::stop_source before;
  before.request_stop();
  EXPECT_THROW(knn_graph(job.corpus, here({.stop = before.get_token()})), Interrupted);
  EXPECT_THROW(index.search(job.corpus, {.stop = before.get_token()}), Interrupted);

  const std::stop_source midway;
  const auto stop_midway = [&](double share) {
    if (share < 1) midway.request_stop();
  };
  EXPECT_THROW(knn_graph(job.corpus, here({.progress = stop_midway, .stop = midway.get_token()})),
               Interrupted);

  EXPECT_EQ(Judge(job).fault_in(run(job, here())), "");
  EXPECT_EQ(difference(index.search(job.corpus), search(job.corpus, job.corpus, here())), "");
}

TEST_P(Calls, AnExceptionFromProgressReachesTheCaller) {
  const Input data = store(draw(Kind::bell, {600, 16}));
  const auto fail = [](double /*share*/) { throw std::domain_error("from the caller"); };
  EXPECT_THROW(knn_graph(data, here({.progress = fail})), std::domain_error);
}

TEST_P(Calls, TheCallersFloatingPointModeChangesNothing) {
  Table table = draw(Kind::bell, {300, 12});
  for (Row& row : table.rows) {
    for (Entry& entry : row) entry.value *= 1e-41;  // subnormal in float32
  }
  for (const Storage storage : kDenseAndSparse) {
    const Job job{.corpus = store(table, storage, Scalar::float32)};
    const Judge judge(job);
    for (const Options& options : variants_of(job)) {
      std::fenv_t usual;
      std::fegetenv(&usual);
      std::fesetround(FE_UPWARD);
#ifdef __SSE2__
      constexpr unsigned kFlushSubnormals = 0x8040;  // both results and operands
      _mm_setcsr(_mm_getcsr() | kFlushSubnormals);
#endif
      Neighbors found;
      EXPECT_NO_THROW(found = run(job, options));
      EXPECT_EQ(std::fegetround(), FE_UPWARD);
      std::fesetenv(&usual);
      EXPECT_EQ(judge.fault_in(found), "") << describe(job, options);
    }
  }
}

}  // namespace
}  // namespace nearkin::test
