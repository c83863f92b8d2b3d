// The pieces of a distributed job.

#include <array>
#include <limits>
#include <set>
#include <string>
#include <utility>

#include "api/assembly.hpp"
#include "every_kernel.hpp"
#include "samples.hpp"

namespace nearkin::test {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

double no_threshold(Metric metric) { return metric == Metric::dot ? -kInfinity : kInfinity; }

// A block of a graph's rows, with the best that they have found so far.
struct Block {
  std::int64_t first;
  Input input;
  std::vector<std::int64_t> groups;
  std::vector<List> lists;
  std::vector<double> thresholds;

  Part part() const { return {.rows = input, .groups = groups, .thresholds = thresholds}; }

  void merge(const Neighbors& found, const Block& other, const Options& options) {
    ASSERT_EQ(found.rows, input.table.size());
    for (std::int64_t row = 0; row < found.rows; ++row) {
      List& list = lists[row];
      for (const Neighbor& neighbor : list_of(found, row)) {
        list.push_back({other.first + neighbor.index, neighbor.distance});
      }
      sort_list(list, options.metric);
      if (!options.k || std::ssize(list) < *options.k) continue;
      list.resize(*options.k);
      thresholds[row] = list.back().distance;
    }
  }
};

// Uneven blocks, some smaller than k.
std::vector<Block> cut(const Job& job, Storage storage) {
  std::vector<Block> blocks;
  std::int64_t first = 0;
  for (const std::int64_t rows : {3, 260, 1, 46}) {
    Block block{.first = first,
                .input = store(job.corpus.table.slice(first, first + rows), storage),
                .groups = {},
                .lists = std::vector<List>(rows),
                .thresholds = std::vector<double>(rows, no_threshold(job.options.metric))};
    if (!job.groups.empty()) block.groups.assign(&job.groups[first], &job.groups[first] + rows);
    blocks.push_back(std::move(block));
    first += rows;
  }
  return blocks;
}

// A third of the rows have no threshold, and the others one that a neighbour lies exactly on.
void draw_thresholds(Job& job) {
  std::vector<double> thresholds;
  for (std::int64_t row = 0; row < job.asking().table.size(); ++row) {
    const List list = row % 3 == 0 ? List{} : reference_list(job, row);
    thresholds.push_back(list.empty() ? no_threshold(job.options.metric)
                                      : list[row % list.size()].distance);
  }
  job.thresholds = std::move(thresholds);
}

class Joins : public EveryKernel {};
NEARKIN_ON_EVERY_KERNEL(Joins);

TEST_P(Joins, MergeToTheWholeGraph) {
  std::uint64_t seed = 0;
  for (const Metric metric : kMetrics) {
    for (const Storage storage : kDenseAndSparse) {
      Random random(++seed);
      const Kind kind = random.pick({Kind::bell, Kind::counts, Kind::copies});
      Job job{.corpus = store(draw(kind, {310, 30, 8}, random), storage),
              .options = {.k = 6, .metric = metric}};
      if (seed % 3 == 0) job.groups = draw_groups(310, random);
      if (seed % 5 < 2) set_radius(job, 0, 8);
      if (seed % 5 == 0) job.options.k.reset();
      const std::vector<Options> variants = variants_of(job);
      const Options& options = variants[random.below(std::ssize(variants))];
      SCOPED_TRACE("seed " + std::to_string(seed) + ", " + describe(job, options));

      std::vector<Block> blocks = cut(job, storage);
      for (Block& block : blocks) block.merge(join_within(block.part(), options), block, options);
      for (auto a = blocks.rbegin(); a != blocks.rend(); ++a) {
        for (auto b = a + 1; b != blocks.rend(); ++b) {
          const auto [of_a, of_b] = join_between(a->part(), b->part(), options);
          a->merge(of_a, *b, options);
          b->merge(of_b, *a, options);
        }
      }

      const Neighbors whole = run(job, options);
      EXPECT_EQ(Judge(job).fault_in(whole), "");
      for (const Block& block : blocks) {
        for (std::int64_t row = 0; row < std::ssize(block.lists); ++row) {
          ASSERT_EQ(block.lists[row], list_of(whole, block.first + row)) << block.first + row;
        }
      }
    }
  }
}

TEST_P(Joins, LeaveOutOnlyWhatIsBeyondAThreshold) {
  for (const Metric metric : {Metric::euclidean, Metric::cosine, Metric::dot, Metric::jaccard}) {
    for (const Storage storage : kDenseAndSparse) {
      const Table table =
          draw(metric == Metric::cosine ? Kind::copies : Kind::counts, {110, 20, 6});
      const Input a = store(table.slice(0, 60), storage);
      const Input b = store(table.slice(60, 110), storage);
      const Options goal{.k = 4, .metric = metric};
      Job within{.corpus = a, .options = goal};
      Job a_in_b{.corpus = b, .queries = a, .options = goal};
      Job b_in_a{.corpus = a, .queries = b, .options = goal};
      for (Job* job : {&within, &a_in_b, &b_in_a}) draw_thresholds(*job);

      for (const Options& options : variants_of(within)) {
        SCOPED_TRACE(describe(within, options));
        const Part alone{.rows = a, .thresholds = within.thresholds};
        const Part left{.rows = a, .thresholds = a_in_b.thresholds};
        const Part right{.rows = b, .thresholds = b_in_a.thresholds};
        EXPECT_EQ(Judge(within).fault_in(join_within(alone, options)), "");
        EXPECT_EQ(Judge(a_in_b).fault_in(join_search(left, b, options)), "");
        const auto [of_a, of_b] = join_between(left, right, options);
        EXPECT_EQ(Judge(a_in_b).fault_in(of_a), "");
        EXPECT_EQ(Judge(b_in_a).fault_in(of_b), "");
      }
    }
  }
}

TEST_P(Joins, PositionsChangeNoResult) {
  const Table table = draw(Kind::tight_clusters, {4500, 6});
  const Input a = store(table.slice(0, 2100));
  const Input b = store(table.slice(2100, 4500));
  const Options options = here({.k = 3});
  Array<int> a_positions;
  Array<int> b_positions;
  join_within({.rows = a}, options, &a_positions);
  join_within({.rows = b}, options, &b_positions);
  if (on_cpu()) {
    EXPECT_EQ(std::set(a_positions.begin(), a_positions.end()).size(), 2100U);
  }

  Random random(1);
  Array<int> nonsense(2400);
  for (int& position : nonsense) position = static_cast<int>(random.below(2'000'000'000));
  const auto expected = join_between({.rows = a}, {.rows = b}, options);
  for (const Array<int>& positions : {b_positions, nonsense}) {
    const auto found = join_between({.rows = a, .positions = a_positions},
                                    {.rows = b, .positions = positions}, options);
    EXPECT_TRUE(found.first.indices == expected.first.indices);
    EXPECT_TRUE(found.second.indices == expected.second.indices);
  }
  EXPECT_EQ(message_of<Error>([&] { join_within({.rows = a, .positions = nonsense}, options); }),
            "there are 2400 positions for 2100 rows");

  nonsense[7] = -1;
  EXPECT_TRUE(
      mentions(message_of<Error>([&] { join_within({.rows = b, .positions = nonsense}, options); }),
               {"position is negative"}));

  join_within({.rows = a}, here({.k = 3, .route = Route::exact}), &a_positions);
  EXPECT_TRUE(a_positions.empty());
}

TEST_P(Joins, GiveShortListsWhereAGraphWouldRefuse) {
  const std::vector<std::int64_t> labels_a{1, 2};
  const std::vector<std::int64_t> labels_b{2, 2};
  const Job job{.corpus = store(column_of({3, 4})),
                .queries = store(column_of({0, 3})),
                .groups = labels_b,
                .query_groups = labels_a};
  const Part a{.rows = *job.queries, .groups = labels_a};
  const Part b{.rows = job.corpus, .groups = labels_b};

  const auto [of_a, of_b] = join_between(a, b, here());
  EXPECT_EQ(Judge(job).fault_in(of_a), "");
  EXPECT_EQ(list_of(of_b, 1), (List{{0, 4}}));
  EXPECT_TRUE(join_within(b, here()).indices.empty());
  EXPECT_EQ(list_of(join_search({.rows = *job.queries}, job.corpus, here()), 1),
            (List{{0, 0}, {1, 1}}));
}

TEST(Assembly, KeepsNothingOfATaskThatItRefuses) {
  const std::array<std::int64_t, 2> offsets{0, 1};
  const std::array<std::int64_t, 1> neighbors{0};
  const std::array<double, 1> distances{0.5};
  const auto edge = [&](std::int64_t row, std::int64_t neighbor) {
    return Edges{row, neighbor, offsets, neighbors, distances};
  };
  for (const Options& options : {Options{.radius = 1}, Options{.k = 2, .radius = 1}}) {
    Assembly assembly(3, {}, 1, options);
    EXPECT_THROW(assembly.add(0, std::array{edge(0, 1), edge(3, 0)}), Error);
    EXPECT_FALSE(assembly.is_done(0));
    assembly.add(0, std::array{edge(0, 1), edge(1, 0)});
    EXPECT_EQ(list_of(assembly.finish(), 0), (List{{1, 0.5}}));
  }
}

}  // namespace
}  // namespace nearkin::test
