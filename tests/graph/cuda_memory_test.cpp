// Views of memory on a CUDA device, as input and as output.

#include <algorithm>
#include <limits>

#include "backends/cuda/runtime.hpp"
#include "every_kernel.hpp"
#include "platform/scalar.hpp"
#include "samples.hpp"
#include "switched.hpp"

namespace nearkin::test {
namespace {

class CudaMemory : public EveryKernel {
 protected:
  Location location() const { return {.memory = Memory::cuda, .device = here().device}; }

  void* allocate(std::size_t bytes) {
    return buffers_.emplace_back(cuda::open(here().device).allocate(bytes)).handle.get();
  }

  // Copies the numbers from `lowest` to `highest`, counted from the address in `values`.
  Values upload(Values values, std::int64_t lowest, std::int64_t highest) {
    const auto size = static_cast<std::int64_t>(size_of(values.type));
    const std::int64_t bytes = (highest - lowest + 1) * size;
    auto* target = static_cast<std::byte*>(allocate(bytes));
    cuda::copy(here().device, target, static_cast<const std::byte*>(values.data) + lowest * size,
               bytes);
    return {target - lowest * size, values.type};
  }

  // The same input, with its matrix on the device.
  Input upload(Input input) {
    MatrixView view = input.matrix.view();
    if (auto* dense = std::get_if<DenseView>(&view)) {
      const std::int64_t last =
          (dense->rows - 1) * dense->row_stride + (dense->columns - 1) * dense->column_stride;
      dense->values =
          upload(dense->values, std::min<std::int64_t>(last, 0), std::max<std::int64_t>(last, 0));
      dense->location = location();
    } else {
      auto& csr = std::get<CsrView>(view);
      const std::int64_t entries = index_at(csr.offsets, csr.rows);
      csr.offsets = upload(csr.offsets, 0, csr.rows);
      csr.indices = upload(csr.indices, 0, entries - 1);
      csr.values = upload(csr.values, 0, entries - 1);
      csr.location = location();
    }
    input.matrix = Matrix(view, nullptr);
    input.description += " on the device";
    return input;
  }

  // `write` must put the lists of `expected` into two tables on the device.
  template <class Write>
  void expect_written(const Neighbors& expected, const Write& write) {
    const std::size_t bytes = expected.indices.size() * 8;
    const OutputView output{.indices = static_cast<std::int64_t*>(allocate(bytes)),
                            .distances = static_cast<double*>(allocate(bytes)),
                            .location = location()};
    write(output);
    Neighbors found = expected;
    cuda::copy(here().device, found.indices.data(), output.indices, bytes);
    cuda::copy(here().device, found.distances.data(), output.distances, bytes);
    EXPECT_EQ(difference(found, expected), "");
  }

 private:
  std::vector<device::Buffer> buffers_;
};

INSTANTIATE_TEST_SUITE_P(On, CudaMemory,
                         testing::Values(Kernel{Backend::cuda, "wgmma"},
                                         Kernel{Backend::cuda, "mma"}),
                         testing::PrintToStringParamName());

TEST_P(CudaMemory, GraphsOfEveryLayout) {
  using enum Storage;
  Random random(1);
  for (const Storage storage : {row_major, column_major, padded, reversed, csr32, untidy_csr}) {
    for (const Metric metric : kMetrics) {
      const Kind kind = random.pick({Kind::bell, Kind::copies, Kind::far_from_origin});
      const Scalar type = random.pick({Scalar::float32, Scalar::float64});
      const Job job{.corpus = store(draw(kind, {300, 37, 20}, random), storage, type),
                    .options = {.metric = metric}};
      const Judge judge(job);
      const Input on_device = upload(job.corpus);
      for (const Options& options : variants_of(job)) {
        EXPECT_EQ(judge.fault_in(knn_graph(on_device, options)), "") << describe(job, options);
      }
    }
  }
}

TEST_P(CudaMemory, EnoughRowsToBeOrdered) {
  const Input data = store(draw(Kind::bell, {270'000, 3}));
  const Neighbors expected = knn_graph(data, {.backend = Backend::cpu});
  EXPECT_EQ(difference(knn_graph(upload(data), here()), expected), "");
}

TEST_P(CudaMemory, NarrowTypes) {
  for (const Scalar type : {Scalar::float16, Scalar::int8, Scalar::int32}) {
    const Job job{.corpus = store(draw(Kind::signed_counts, {90, 21}), Storage::row_major, type)};
    EXPECT_EQ(Judge(job).fault_in(knn_graph(upload(job.corpus), here())), "") << name_of(type);
  }
}

TEST_P(CudaMemory, EitherSideOfASearch) {
  for (const Storage storage : kDenseAndSparse) {
    const Job job{.corpus = store(draw(Kind::bell, {400, 30, 12}), storage, Scalar::float32),
                  .queries = store(draw(Kind::bell, {70, 30, 12}), storage)};
    const Judge judge(job);
    const Input corpus = upload(job.corpus);
    const Input queries = upload(*job.queries);
    EXPECT_EQ(judge.fault_in(search(corpus, *job.queries, here())), "");
    EXPECT_EQ(judge.fault_in(search(job.corpus, queries, here())), "");
    EXPECT_EQ(judge.fault_in(Index(corpus.matrix, here()).search(queries)), "");
    EXPECT_EQ(judge.fault_in(search(corpus, queries)), "");
  }
}

TEST_P(CudaMemory, ResultsGoIntoTablesOnTheDevice) {
  const Input data = store(draw(Kind::copies, {700, 9}));
  const Input on_device = upload(data);
  const Options options = here({.k = 4, .include_self = true});
  const Index index(data.matrix, here());
  for (const Input* input : {&data, &on_device}) {
    expect_written(knn_graph(data, options),
                   [&](const OutputView& output) { knn_graph(*input, options, output); });
    expect_written(index.search(data, {.k = 7}),
                   [&](const OutputView& output) { index.search(*input, {.k = 7}, output); });
  }
}

TEST_P(CudaMemory, TheDeviceFillsItsTablesByItself) {
  const Switched tables(Optimization::outlets);
  for (const std::int64_t columns : {3, 20}) {
    const Input data = store(draw(Kind::counts, {3000, columns}));
    const Input on_device = upload(data);
    for (const Options& own : {Options{.k = 30}, Options{.k = 40, .metric = Metric::dot}}) {
      Options on_cpu = own;
      on_cpu.backend = Backend::cpu;
      const std::int64_t before = tables.uses();
      expect_written(knn_graph(data, on_cpu),
                     [&](const OutputView& output) { knn_graph(on_device, here(own), output); });
      expect_written(search(data, data, on_cpu), [&](const OutputView& output) {
        search(on_device, on_device, here(own), output);
      });
      EXPECT_GT(tables.uses(), before);
    }
  }
}

TEST_P(CudaMemory, TablesThatTheHostHasToFill) {
  const Input sparse = store(draw(Kind::bell, {500, 40, 3}), Storage::csr32);
  expect_written(knn_graph(sparse, here()),
                 [&](const OutputView& output) { knn_graph(sparse, here(), output); });
  const Input dense = store(draw(Kind::bell, {500, 9}));
  for (const Options& options :
       {here({.k = 1, .include_self = true}), Options{.backend = Backend::cpu}}) {
    expect_written(knn_graph(dense, options),
                   [&](const OutputView& output) { knn_graph(dense, options, output); });
  }
}

TEST_P(CudaMemory, AnIndexGrowsByRowsOnTheDevice) {
  const Table table = draw(Kind::bell, {900, 12});
  const Input all = store(table);
  Index index(upload(store(table.slice(0, 100))).matrix);
  index.add(upload(store(table.slice(100, 800))));
  index.add(upload(store(table.slice(800, 900), Storage::column_major)));
  const Neighbors expected = search(all, all, {.backend = Backend::cpu});
  expect_written(expected, [&](const OutputView& output) {
    EXPECT_EQ(index.search(upload(all), {}, output).backend, Backend::cuda);
  });
}

TEST_P(CudaMemory, ANanIsLocated) {
  Table table = draw(Kind::uniform, {20, 9});
  table.rows[13][7].value = std::numeric_limits<double>::quiet_NaN();
  const Input bad = upload(store(table));
  EXPECT_TRUE(mentions(message_of<Error>([&] { knn_graph(bad, here()); }), {"row 13", "column 7"}));
}

}  // namespace
}  // namespace nearkin::test
