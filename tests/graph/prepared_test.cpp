// Joins of a part that was prepared beforehand give what they give without that.

#include <numeric>

#include "every_kernel.hpp"
#include "samples.hpp"
#include "switched.hpp"

namespace nearkin::test {
namespace {

class PreparedParts : public EveryKernel {
 protected:
  void SetUp() override {
    EveryKernel::SetUp();
    if (!on_cpu()) GTEST_SKIP() << "only the CPU prepares parts";
  }

  // So that few rows get an order too.
  const Switched tree_{Optimization::tree, Switch::forced};

  // The bytes are moved to an odd address first, as a network may leave them.
  static void expect_no_change(const Part& a, const Part& b, const Options& options,
                               const Options& preparing) {
    Array<std::byte> bytes = prepare_part(b, preparing);
    ASSERT_EQ(bytes.empty(), options.metric == Metric::dot || rows_of(b.rows) == 2);
    bytes.insert(bytes.begin(), std::byte{});
    Part prepared = b;
    prepared.prepared = std::span(bytes).subspan(1);
    EXPECT_EQ(difference(join_within(prepared, options), join_within(b, options)), "");
    const auto found = join_between(a, prepared, options);
    const auto expected = join_between(a, b, options);
    EXPECT_EQ(difference(found.first, expected.first), "");
    EXPECT_EQ(difference(found.second, expected.second), "");
  }

  static void expect_no_change(const Part& a, const Part& b, const Options& options) {
    expect_no_change(a, b, options, options);
  }
};
NEARKIN_ON_EVERY_KERNEL(PreparedParts);

TEST_P(PreparedParts, EveryKindOfData) {
  const Switched packing(Optimization::packing, Switch::off);  // Bits have no order to prepare.
  for (int kind = 0; kind < kNumKinds; ++kind) {
    Random random(kind);
    const auto rows = random.pick<std::int64_t>({2, 300, 2100});
    const Table table = draw(static_cast<Kind>(kind), {rows + 270, 17}, random);
    const Storage storage = random.pick({Storage::row_major, Storage::column_major});
    const Input a = store(table.slice(0, 270));
    const Input b = store(table.slice(270, table.size()), storage);
    Options options = here({.k = 4, .metric = kMetrics[kind % kMetrics.size()]});
    if (kind % 5 == 0) options.radius = 0.25;
    if (kind % 10 == 0) options.k.reset();
    const bool has_groups = kind % 3 == 1;
    const auto a_groups = has_groups ? draw_groups(270, random) : std::vector<std::int64_t>();
    const auto b_groups = has_groups ? draw_groups(rows, random) : std::vector<std::int64_t>();
    SCOPED_TRACE(name_of(static_cast<Kind>(kind)));
    expect_no_change({a, a_groups}, {b, b_groups}, options);
  }
}

TEST_P(PreparedParts, HoldOnlyTheOrder) {
  const Table table = widened(draw(Kind::tight_clusters, {8400, 6}), 384, 0.02);
  const Input a = store(table.slice(0, 200), Storage::row_major, Scalar::float32);
  const Input b = store(table.slice(200, 8400), Storage::row_major, Scalar::float32);
  const Options options = here({.threads = 1});
  const Array<std::byte> bytes = prepare_part({b}, options);
  EXPECT_EQ(bytes.size(), 8200U * 4);
  const Switched tree(Optimization::tree);
  const auto found = join_between({a}, {.rows = b, .prepared = bytes}, options);
  EXPECT_EQ(tree.uses(), 0);
  const auto expected = join_between({a}, {b}, options);
  EXPECT_EQ(difference(found.first, expected.first), "");
  EXPECT_EQ(difference(found.second, expected.second), "");
}

TEST_P(PreparedParts, LoadInSeveralBlocks) {
  const Input a = store(draw(Kind::bell, {600, 6}));
  const Input b = store(draw(Kind::sorted_clusters, {6000, 6}));
  const Options tight = here({.threads = 1, .memory = 1'900'000});
  ASSERT_LT(join_within({b}, tight).stats.block_rows, 3000);
  expect_no_change({a}, {b}, tight, here());
}

TEST_P(PreparedParts, CopiesWithDifferentThresholds) {
  const Input a = store(draw(Kind::bell, {50, 5}));
  const Input b = store(draw(Kind::copies, {400, 5}));
  std::vector<double> thresholds(400);
  std::iota(thresholds.begin(), thresholds.end(), 0);
  for (double& threshold : thresholds) threshold /= 100;
  expect_no_change({a}, {.rows = b, .thresholds = thresholds}, here({.k = 2}));
}

TEST_P(PreparedParts, AnotherScaleOrRoute) {
  Table far = draw(Kind::bell, {300, 5});
  for (Entry& entry : far.rows[7]) entry.value *= 1e30;
  const Input a = store(far);
  const Input b = store(draw(Kind::tight_clusters, {2100, 5}));
  expect_no_change({a}, {b}, here());

  const Array<std::byte> bytes = prepare_part({b}, here());
  const Neighbors forced =
      join_within({.rows = b, .prepared = bytes}, here({.route = Route::exact}));
  EXPECT_EQ(forced.stats.route, Route::exact);
}

TEST_P(PreparedParts, OfOtherRowsChangeNoResult) {
  const Table table = draw(Kind::tight_clusters, {1200, 6});
  const Input rows = store(table.slice(0, 600));
  const Input others = store(table.slice(600, 1200));
  const Neighbors expected = join_within({rows}, here());
  Array<std::byte> bytes = prepare_part({others}, here());
  ASSERT_EQ(bytes.size(), 600U * 4);
  EXPECT_EQ(difference(join_within({.rows = rows, .prepared = bytes}, here()), expected), "");
  for (std::size_t at = 0; at < bytes.size(); at += 7) bytes[at] ^= std::byte{0xc0};
  EXPECT_EQ(difference(join_within({.rows = rows, .prepared = bytes}, here()), expected), "");

  bytes.pop_back();
  EXPECT_EQ(message_of<Error>([&] { join_within({.rows = rows, .prepared = bytes}, here()); }),
            "the part was prepared from other rows");
}

class Unprepared : public EveryKernel {};
NEARKIN_ON_EVERY_KERNEL(Unprepared);

TEST_P(Unprepared, AreSparseRowsBudgetsAndDevices) {
  const Table table = draw(Kind::counts, {2100, 9, 4});
  const Input dense = store(table);
  const Input sparse = store(table, Storage::csr32);
  EXPECT_TRUE(prepare_part({sparse}, here()).empty());
  EXPECT_TRUE(prepare_part({dense}, here({.memory = 1 << 30})).empty());
  EXPECT_EQ(prepare_part({dense}, here()).empty(), !on_cpu());

  const Array<std::byte> from_cpu = prepare_part({dense}, {.backend = Backend::cpu});
  EXPECT_EQ(difference(join_within({.rows = dense, .prepared = from_cpu}, here()),
                       join_within({dense}, here())),
            "");
}

}  // namespace
}  // namespace nearkin::test
