// Random jobs against the reference. A failure prints its seed, and every run draws the same jobs.

#include <algorithm>
#include <string>

#include "every_kernel.hpp"
#include "samples.hpp"

namespace nearkin::test {
namespace {

using Sizes = std::initializer_list<std::int64_t>;

// Rows are processed in leaves of 256, and columns in groups of 4 to 128.
constexpr Sizes kRowCounts{2, 3, 9, 33, 64, 100, 127, 129, 200, 255, 256, 257, 300, 511, 513};
constexpr Sizes kDenseWidths{1, 2, 3, 7, 8, 9, 16, 31, 33, 63, 64, 65, 100, 127, 128, 129, 257};
constexpr Sizes kSparseWidths{1, 5, 40, 64, 130, 300, 931, 5000, 3'000'000};

Input store_somehow(const Table& table, bool sparse, Random& random) {
  using enum Storage;
  const Storage storage =
      sparse ? random.pick({csr32, csr32, csr64, untidy_csr})
             : random.pick({row_major, row_major, row_major, column_major, padded, reversed});
  return store(table, storage, random.pick({Scalar::float32, Scalar::float64}));
}

// Draws k, a radius or both, and for a graph also groups and whether a row lists itself.
void draw_goal(Job& job, Random& random) {
  Options& options = job.options;
  std::int64_t available = job.corpus.table.size();
  if (!job.queries) {
    if (random.chance(0.3)) job.groups = draw_groups(available, random);
    available = job.groups.empty() ? available - 1 : available / 2;
    options.include_self = options.metric != Metric::dot && random.chance(0.3);
    if (options.include_self) ++available;
  }
  options.k = std::min(available, random.pick<std::int64_t>({1, 2, 5, 5, 15, 32, 33, 100, 300}));
  if (random.chance(0.35)) {
    const std::int64_t row = random.below(job.asking().table.size());
    set_radius(job, row, random.below(12));
    if (random.chance(0.5)) options.k.reset();
  }
  options.threads = random.pick({0, 0, 1, 3});
  options.fold_width = random.pick({0, 64, 64, 128, 192, 256, 1024});
}

class Properties : public EveryKernel {
 protected:
  // Every metric meets every kind of data, once each.
  template <class MakeJob>
  void for_every_metric_and_kind(std::uint64_t seed, const MakeJob& make_job) const {
    for (const Metric metric : kMetrics) {
      for (int number = 0; number < kNumKinds; ++number) {
        const auto kind = static_cast<Kind>(number);
        Random random(++seed);
        SCOPED_TRACE("seed " + std::to_string(seed) + ", " + name_of(kind));
        Job job = make_job(kind, random);
        job.options.metric = metric;
        draw_goal(job, random);
        expect_right(job);
      }
    }
  }
};
NEARKIN_ON_EVERY_KERNEL(Properties);

TEST_P(Properties, DenseGraphs) {
  for_every_metric_and_kind(1000, [](Kind kind, Random& random) {
    const Shape shape{random.pick(kRowCounts), random.pick(kDenseWidths), random.pick({0, 0, 10})};
    return Job{.corpus = store_somehow(draw(kind, shape, random), false, random)};
  });
}

TEST_P(Properties, SparseGraphs) {
  for_every_metric_and_kind(2000, [](Kind kind, Random& random) {
    const Shape shape{random.pick(kRowCounts), random.pick(kSparseWidths),
                      random.pick({1, 4, 10, 40})};
    return Job{.corpus = store_somehow(draw(kind, shape, random), true, random)};
  });
}

TEST_P(Properties, Searches) {
  for_every_metric_and_kind(3000, [](Kind kind, Random& random) {
    const bool sparse = random.chance(0.5);
    const std::int64_t rows = random.pick(kRowCounts) - random.below(2);
    const auto queries = random.pick<std::int64_t>({1, 2, 17, 100, 257});
    const std::int64_t columns = random.pick(sparse ? kSparseWidths : kDenseWidths);
    const Shape shape{rows + queries, columns, sparse ? random.pick({2, 10}) : 0};
    const Table table = draw(kind, shape, random);
    // Queries may overlap the corpus, follow it, or be of a kind that its sketches did not expect.
    const std::int64_t first = random.pick({rows, rows, rows / 2});
    const Table asked = random.chance(0.3) ? draw(static_cast<Kind>(random.below(kNumKinds)),
                                                  {queries, columns, shape.entries}, random)
                                           : table.slice(first, first + queries);
    const bool mixed = columns <= 1000 && random.chance(0.3);
    return Job{.corpus = store_somehow(table.slice(0, rows), sparse, random),
               .queries = store_somehow(asked, sparse != mixed, random)};
  });
}

// Enough rows for thresholds to tighten several times, and for the planner to sample.
TEST_P(Properties, ThousandsOfRows) {
  std::uint64_t seed = 4000;
  for (const Metric metric : kMetrics) {
    for (const bool sparse : {false, true}) {
      Random random(++seed);
      const Kind kind =
          random.pick({Kind::uniform, Kind::bell, Kind::counts, Kind::sorted_clusters});
      SCOPED_TRACE("seed " + std::to_string(seed) + ", " + name_of(kind));
      const Shape shape = sparse ? Shape{2049, 200, 6} : Shape{2500, 24};
      Job job{.corpus = store_somehow(draw(kind, shape, random), sparse, random),
              .options = {.metric = metric}};
      draw_goal(job, random);
      expect_right(job);
    }
  }
}

TEST_P(Properties, WideDenseRows) {
  Random random(5000);
  for (const Metric metric : kMetrics) {
    const Kind kind = random.pick({Kind::uniform, Kind::bell, Kind::sorted_clusters});
    const Shape shape{random.pick({70, 130}), random.pick({931, 1024, 1025, 1500, 2049, 4100})};
    expect_right({.corpus = store_somehow(draw(kind, shape, random), false, random),
                  .options = {.metric = metric}});
  }
  expect_right({.corpus = store(draw(Kind::uniform, {600, 1100}))});
}

TEST_P(Properties, LongSparseRowsAtEveryFoldWidth) {
  Random random(6000);
  std::size_t turn = 0;
  for (const int width : {64, 320, 512, 1024, 1088, 2048, 4096}) {
    const Kind kind = random.pick({Kind::uniform, Kind::bell, Kind::sorted_clusters});
    const Shape shape{random.pick({70, 270}), random.pick({4096, 50'000}), 100};
    expect_right({.corpus = store_somehow(draw(kind, shape, random), true, random),
                  .options = {.metric = kMetrics[turn++ % 6], .fold_width = width}});
  }
}

TEST_P(Properties, EveryScalarType) {
  using enum Scalar;
  for (const Scalar type : {float16, int8, uint8, int16, uint16, int32, uint32, int64, uint64}) {
    const bool is_signed = name_of(type)[0] != 'u';
    const Table table = draw(is_signed ? Kind::signed_counts : Kind::counts, {70, 19});
    for (const Storage storage : {Storage::row_major, Storage::padded, Storage::csr64}) {
      expect_right({.corpus = store(table, storage, type)});
    }
    expect_right({.corpus = store(draw(Kind::bell, {40, 19})),
                  .queries = store(table, Storage::row_major, type)});
  }
}

TEST_P(Properties, IntegersBeyondFloat32AreKept) {
  for (const Scalar type : {Scalar::int32, Scalar::uint32, Scalar::int64, Scalar::uint64}) {
    expect_lists(column_of({0x1p30, 0x1p30 + 3, 0x1p30 + 1}), {.k = 1}, {{{2, 1}}}, type);
  }
}

TEST_P(Properties, ZeroStridesRepeatARowOrAColumn) {
  const std::vector<float> values{1, 2, 4};
  const DenseView same_rows{.values = values.data(), .rows = 4, .columns = 3, .row_stride = 0};
  EXPECT_EQ(list_of(knn_graph(same_rows, here({.k = 2})), 3), (List{{0, 0}, {1, 0}}));
  const DenseView same_columns{
      .values = values.data(), .rows = 3, .columns = 4, .row_stride = 1, .column_stride = 0};
  EXPECT_EQ(list_of(knn_graph(same_columns, here({.k = 2})), 0), (List{{1, 2}, {2, 6}}));
}

TEST_P(Properties, DenseRowsNeedNoAlignment) {
  const Table table = draw(Kind::counts, {300, 21});
  const Input sparse = store(table, Storage::csr32);
  for (const Scalar type : {Scalar::float32, Scalar::float64, Scalar::int16}) {
    for (const Storage storage : {Storage::row_major, Storage::column_major}) {
      const Input aligned = store(table, storage, type);
      DenseView moved = std::get<DenseView>(aligned.matrix.view());
      std::vector<std::byte> bytes(1 + size_of(type) * 300 * 21);
      std::copy_n(static_cast<const std::byte*>(moved.values.data), bytes.size() - 1, &bytes[1]);
      moved.values.data = &bytes[1];
      EXPECT_EQ(difference(knn_graph(moved, here()), knn_graph(aligned, here())), "");
      EXPECT_EQ(difference(search(sparse, moved, here()), search(sparse, aligned, here())), "");
    }
  }
}

}  // namespace
}  // namespace nearkin::test
