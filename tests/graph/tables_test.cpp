// Lists that go from a device straight into tables. Callers have tables on the device only on CUDA,
// so this hands the job buffers of whichever device it runs on.

#include "api/request.hpp"
#include "api/setup.hpp"
#include "every_kernel.hpp"
#include "samples.hpp"
#include "switched.hpp"

namespace nearkin::test {
namespace {

class TablesOnADevice : public EveryKernel {
 protected:
  // Returns the rows of its first block.
  std::int64_t expect_written(const Input& data, const Options& options) const {
    const Request request = graph_request(data.table.size(), options);
    auto [setup, checked] =
        Setup::set_up({.matrix = data.matrix, .kept_copies = request.kept_copies()}, here(options),
                      {.goal = request.goal, .queries = data.table.size(), .is_graph = true});
    const Corpus corpus = setup->build(std::move(checked));
    const Neighbors expected = knn_graph(data, here(options));
    const std::size_t bytes = expected.indices.size() * sizeof(double);
    device::Device& device = *setup->target().device;
    const device::Buffer indices = device.allocate(bytes);
    const device::Buffer distances = device.allocate(bytes);
    const DeviceTables tables{static_cast<std::int64_t*>(indices.handle.get()),
                              static_cast<double*>(distances.handle.get()), options.include_self};
    Monitor monitor({}, {});
    const Found found =
        run_job(setup->resources(),
                {.a = corpus, .b = corpus, .goal = request.goal, .outlet = tables}, monitor);
    EXPECT_TRUE(found.of_a->outlet);
    Neighbors written = expected;
    device.borrow_queue()->read(indices, written.indices.data(), bytes);
    device.borrow_queue()->read(distances, written.distances.data(), bytes);
    EXPECT_EQ(difference(written, expected), "");
    return found.block_rows;
  }
};
NEARKIN_ON_EVERY_KERNEL(TablesOnADevice);

TEST_P(TablesOnADevice, SmallWithLongListsFromBoxes) {
  if (on_cpu() || is_hybrid()) GTEST_SKIP() << "the host keeps the lists of this kernel";
  expect_written(store(draw(Kind::bell, {40, 2})), {.k = 33, .route = Route::boxes});
}

TEST_P(TablesOnADevice, GetEveryListInOrder) {
  if (on_cpu() || is_hybrid()) GTEST_SKIP() << "the host keeps the lists of this kernel";
  expect_written(store(draw(Kind::copies, {700, 9})), {.k = 4, .include_self = true});
  expect_written(store(draw(Kind::counts, {700, 3})), {.k = 32});
  expect_written(store(draw(Kind::signed_counts, {300, 9})), {.k = 33, .metric = Metric::dot});
  EXPECT_LT(expect_written(store(draw(Kind::bell, {1500, 130})), {.max_allocation = 1 << 20}),
            1500);
}

// The lists take several transfers, whose size is no multiple of theirs.
TEST_P(TablesOnADevice, ListsGoStraightToTablesOnTheHost) {
  if (on_cpu() || is_hybrid()) GTEST_SKIP() << "the host keeps the lists of this kernel";
  Table table = draw(Kind::bell, {24'000, 2});
  std::fill_n(table.rows.begin() + 100, 200, table.rows[7]);
  const Input data = store(table);
  const Options options{.k = 56, .include_self = true};
  Options on_cpu = options;
  on_cpu.backend = Backend::cpu;
  const Switched outlets(Optimization::outlets);
  EXPECT_EQ(difference(knn_graph(data, here(options)), knn_graph(data, on_cpu)), "");
  EXPECT_GT(outlets.uses() * 55 * sizeof(Entry), device::Queue::kStagingBytes);
}

}  // namespace
}  // namespace nearkin::test
