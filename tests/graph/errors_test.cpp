// Bad input and impossible options get a message with the place and the cause.

#include <limits>

#include "every_kernel.hpp"
#include "samples.hpp"

namespace nearkin::test {
namespace {

constexpr double kNan = std::numeric_limits<double>::quiet_NaN();
constexpr double kInfinity = std::numeric_limits<double>::infinity();

class Errors : public EveryKernel {
 protected:
  template <class Failure = Error>
  std::string graph_error(const MatrixView& data, const Options& options) const {
    return message_of<Failure>([&] { knn_graph(data, here(options)); });
  }

  std::string search_error(const MatrixView& corpus, const MatrixView& queries,
                           const Options& options = {}) const {
    return message_of<Error>([&] { search(corpus, queries, here(options)); });
  }

  // 20 x 9, with `value` in row 13 and column 7.
  static Table table_with(double value) {
    Table table = draw(Kind::uniform, {20, 9});
    table.rows[13][7].value = value;
    return table;
  }

  const Input plain_ = store(table_with(1));
};
NEARKIN_ON_EVERY_KERNEL(Errors);

TEST_P(Errors, TooFewRowsNameBothNumbers) {
  for (const Storage storage : kDenseAndSparse) {
    EXPECT_TRUE(mentions(graph_error(store(column_of({}), storage), {}), {"5", "0"}));
    EXPECT_TRUE(mentions(graph_error(store(column_of({8}), storage), {}), {"5", "1"}));
    EXPECT_TRUE(mentions(graph_error(store(column_of({7, 8, 9}), storage), {}), {"5", "3"}));
  }
  EXPECT_TRUE(mentions(graph_error(plain_, {.k = 20}), {"20"}));
  EXPECT_TRUE(mentions(graph_error(plain_, {.k = 21, .include_self = true}), {"21", "20"}));
  EXPECT_TRUE(mentions(graph_error(plain_, {.k = INT64_MAX}), {"9223372036854775807", "20"}));
  EXPECT_TRUE(mentions(search_error(plain_, plain_, {.k = 21}), {"21", "20"}));
}

TEST_P(Errors, ValuesThatAreNotFiniteAreLocated) {
  for (const double value : {kNan, kInfinity, -kInfinity}) {
    for (const Storage storage : {Storage::row_major, Storage::column_major, Storage::csr32}) {
      for (const Scalar type : {Scalar::float32, Scalar::float64}) {
        const Input bad = store(table_with(value), storage, type);
        for (const std::string& message :
             {graph_error(bad, {}), graph_error(bad, {.metric = Metric::jaccard}),
              search_error(bad, plain_), search_error(plain_, bad)}) {
          EXPECT_TRUE(mentions(message, {"row 13", "column 7"})) << bad.description;
        }
      }
    }
  }
}

TEST_P(Errors, RowsOutsideTheRangeStateIt) {
  for (const double value : {1e200, -1.1e70, 1e-200, 0.9e-70}) {
    Table table = table_with(1);
    table.rows[13] = {{7, value}};
    for (const Storage storage : kDenseAndSparse) {
      const Input bad = store(table, storage);
      for (const std::string& message :
           {graph_error(bad, {}), graph_error(bad, {.metric = Metric::cosine}),
            search_error(plain_, bad)}) {
        EXPECT_TRUE(mentions(message, {"row 13", "1e-70"})) << value;
      }
    }
  }
}

TEST_P(Errors, RowsThatVaryTooLittleForACorrelation) {
  const Table table = table_of({{1, 2, 4}, {2e-70, 2e-70, 2.000001e-70}, {3, 1, 2}});
  for (const Storage storage : kDenseAndSparse) {
    const Options options{.k = 1, .metric = Metric::correlation};
    EXPECT_TRUE(mentions(graph_error(store(table, storage), options), {"row 1", "rescale"}));
  }
}

TEST_P(Errors, IntegersThatFloat64WouldRound) {
  const std::vector<std::int64_t> values{0, 5, (std::int64_t{1} << 53) + 1};
  EXPECT_TRUE(mentions(graph_error(Matrix::dense(3, 1, values), {.k = 1}), {"row 2"}));
}

TEST_P(Errors, BrokenCsr) {
  const std::vector<double> values{1, 2, 3};
  const auto error_of = [&](std::vector<int> offsets, std::vector<int> indices) {
    return graph_error(CsrView{offsets.data(), indices.data(), values.data(), 3, 4}, {.k = 1});
  };
  EXPECT_TRUE(mentions(error_of({0, 1, 2, 3}, {0, 1, 4}), {"row 2", "4"}));
  EXPECT_TRUE(mentions(error_of({0, 1, 2, 3}, {0, -1, 2}), {"row 1", "-1"}));
  EXPECT_TRUE(mentions(error_of({0, 2, 1, 3}, {0, 1, 2}), {"offsets"}));
  EXPECT_TRUE(mentions(error_of({-1, 1, 2, 3}, {0, 1, 2}), {"offsets"}));
  EXPECT_NE(graph_error(CsrView{values.data(), values.data(), values.data(), 2, 4}, {.k = 1}), "");
}

TEST_P(Errors, BrokenDenseViews) {
  const double value = 1;
  EXPECT_NE(graph_error(DenseView{.values = {}, .rows = 9, .columns = 2}, {}), "");
  EXPECT_NE(graph_error(DenseView{.values = &value, .rows = -9, .columns = 2}, {}), "");
  EXPECT_NE(graph_error(DenseView{.values = &value, .rows = 9, .columns = -2}, {}), "");
}

TEST_P(Errors, UnequalWidthsNameBoth) {
  for (const Storage first : kDenseAndSparse) {
    for (const Storage second : kDenseAndSparse) {
      const Input narrow = store(plain_.table, first);
      const Input wide = store(draw(Kind::bell, {20, 11}), second);
      EXPECT_TRUE(mentions(search_error(narrow, wide), {"9", "11"}));
      EXPECT_TRUE(mentions(search_error(wide, narrow), {"9", "11"}));
      EXPECT_THROW(Index(narrow.matrix, here()).search(wide), Error);
      EXPECT_THROW(join_between({narrow}, {wide}, here()), Error);
    }
  }
}

TEST_P(Errors, GroupsThatLeaveTooFewNameTheRow) {
  std::vector<std::int64_t> groups(20, 1);
  groups[0] = groups[1] = groups[2] = 2;
  EXPECT_TRUE(mentions(graph_error(plain_, {.k = 4, .groups = groups}), {"row 3", "4"}));
  groups.resize(17);
  EXPECT_TRUE(mentions(graph_error(plain_, {.k = 1, .groups = groups}), {"17", "20"}));
}

TEST_P(Errors, OptionsThatMakeNoSense) {
  for (const Options& options : std::initializer_list<Options>{
           {.k = 0},
           {.k = -1},
           {.radius = kNan},
           {.radius = -1},
           {.metric = Metric::dot, .include_self = true},
           {.threads = -1},
           {.fold_width = 100},
       }) {
    EXPECT_THROW(knn_graph(plain_, here(options)), UsageError);
  }
  const std::vector<std::int64_t> groups(20);
  EXPECT_THROW(search(plain_, plain_, here({.groups = groups})), UsageError);
  EXPECT_THROW(search(plain_, plain_, here({.include_self = true})), UsageError);

  std::vector<std::int64_t> indices(100);
  std::vector<double> distances(100);
  EXPECT_THROW(knn_graph(plain_, here({.radius = 1}), {indices.data(), distances.data()}),
               UsageError);
}

TEST_P(Errors, AForcedRouteThatCannotServe) {
  const Input sparse = store(plain_.table, Storage::csr32);
  EXPECT_TRUE(mentions(graph_error<UsageError>(plain_, {.route = Route::folded}), {"folded"}));
  EXPECT_TRUE(mentions(graph_error<UsageError>(plain_, {.route = Route::inverted}), {"inverted"}));
  const Route elsewhere = on_cpu() ? Route::folded : Route::inverted;
  EXPECT_TRUE(
      mentions(graph_error<UsageError>(sparse, {.route = elsewhere}), {name_of(elsewhere)}));
  EXPECT_TRUE(mentions(
      graph_error<UsageError>(plain_, {.metric = Metric::chebyshev, .route = Route::quantized}),
      {"quantized"}));
  EXPECT_TRUE(mentions(
      graph_error<UsageError>(store(identity(4097), Storage::csr32), {.route = Route::quantized}),
      {"quantized"}));
}

TEST_P(Errors, AKernelOrDeviceThatDoesNotExist) {
  Options options = here();
  options.kernel = "abacus";
  EXPECT_TRUE(mentions(message_of<Error>([&] { knn_graph(plain_, options); }),
                       {"abacus", GetParam().name}));
  options = here();
  options.device = 99;
  EXPECT_TRUE(mentions(message_of<Error>([&] { knn_graph(plain_, options); }), {"99"}));
}

TEST(MissingBackends, AreErrorsWithTheReasonWhenForced) {
  const Input data = store(draw(Kind::bell, {10, 2}));
  const BackendInfo cuda = probe(Backend::cuda);
  if (!cuda.devices.empty()) GTEST_SKIP() << "CUDA is not missing here";
  EXPECT_TRUE(mentions(message_of<Error>([&] { knn_graph(data, {.backend = Backend::cuda}); }),
                       {cuda.reason.c_str()}));
}

TEST(Names, ParseBackAndAWrongOneListsTheRightOnes) {
  for (const Metric metric : kMetrics) EXPECT_EQ(parse_metric(name_of(metric)), metric);
  EXPECT_EQ(parse_route("folded"), Route::folded);
  EXPECT_EQ(parse_backend("auto"), Backend::automatic);
  EXPECT_TRUE(mentions(message_of<UsageError>([] { parse_metric("l7"); }), {"l7", "manhattan"}));
  EXPECT_TRUE(mentions(message_of<UsageError>([] { parse_route("fast"); }), {"fast", "exact"}));
  EXPECT_TRUE(mentions(message_of<UsageError>([] { parse_backend("tpu"); }), {"tpu", "opencl"}));
}

}  // namespace
}  // namespace nearkin::test
