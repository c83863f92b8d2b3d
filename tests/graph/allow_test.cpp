// Searches that leave rows out, by a mask or by the groups of the queries.

#include <algorithm>

#include "every_kernel.hpp"
#include "samples.hpp"
#include "switched.hpp"

namespace nearkin::test {
namespace {

using Mask = std::vector<std::uint8_t>;

Mask draw_mask(std::int64_t rows, double share, Random& random) {
  Mask mask(rows);
  for (std::uint8_t& byte : mask) byte = random.chance(share) ? 1 : 0;
  return mask;
}

// A search of the allowed rows alone, with the numbers that they have among all.
Neighbors search_allowed(const Job& job, const Mask& mask) {
  Job part = job;
  Table table{job.corpus.table.columns, {}};
  std::vector<std::int64_t> numbers;
  part.groups.clear();
  for (std::int64_t row = 0; row < std::ssize(mask); ++row) {
    if (mask[row] == 0) continue;
    numbers.push_back(row);
    table.rows.push_back(job.corpus.table.rows[row]);
    if (!job.groups.empty()) part.groups.push_back(job.groups[row]);
  }
  part.corpus = store(table, job.corpus.matrix.is_sparse() ? Storage::csr32 : Storage::row_major);
  part.options.backend = Backend::cpu;
  Neighbors found = run(part, part.options);
  for (std::int64_t& index : found.indices) index = numbers[index];
  return found;
}

Neighbors search_index(const Index& index, const Job& job, const Mask& mask) {
  return index.search(*job.queries, {.k = job.options.k,
                                     .radius = job.options.radius,
                                     .query_groups = job.query_groups,
                                     .allow = mask});
}

class Masks : public EveryKernel {};
NEARKIN_ON_EVERY_KERNEL(Masks);

TEST_P(Masks, GiveTheBytesOfASearchOfTheAllowedRows) {
  Random random(1);
  for (const Metric metric : kMetrics) {
    for (const Storage storage : kDenseAndSparse) {
      const Kind kind = random.pick({Kind::bell, Kind::counts, Kind::tight_clusters});
      const Table table = draw(kind, {600, 7, storage == Storage::csr32 ? 2 : 0}, random);
      Job job{.corpus = store(table, storage),
              .queries = store(table.slice(0, random.pick({1, 3, 40})), storage),
              .options = {.metric = metric}};
      if (random.chance(0.3)) set_radius(job, 0, 100);
      const Mask mask = draw_mask(600, random.pick({0.04, 0.5, 0.95}), random);
      const Neighbors expected = search_allowed(job, mask);
      for (const Options& options : variants_of(job)) {
        const Index index(job.corpus.matrix, options);
        for (const Switch position : {Switch::off, Switch::forced}) {
          const Switched subsets(Optimization::allowed_subsets, position);
          EXPECT_EQ(difference(search_index(index, job, mask), expected), "")
              << describe(job, options);
          EXPECT_EQ(subsets.uses() > 0, position == Switch::forced);
        }
      }
    }
  }
}

TEST_P(Masks, ThatAreNarrowSpareTheOtherRows) {
  const Switched tree(Optimization::tree, Switch::forced);
  const Switched direct_pairs(Optimization::direct_pairs);
  Random random(1);
  const Table table = draw(Kind::bell, {6000, on_cpu() ? 128 : 24});
  const Mask mask = draw_mask(6000, on_cpu() ? 0.004 : 0.01, random);
  Job job{.corpus = store(table)};
  const Index index(job.corpus.matrix, here());
  for (const int queries : {on_cpu() ? 1 : 50, 300}) {
    job.queries = store(table.slice(0, queries));
    const Switched subsets(Optimization::allowed_subsets);
    const Neighbors found = search_index(index, job, mask);
    EXPECT_EQ(difference(found, search_allowed(job, mask)), "");
    EXPECT_EQ(subsets.uses(), queries == 1 ? 0 : std::ranges::count(mask, 1));
    if (queries == 1) {
      EXPECT_EQ(found.stats.multiplied_share, 0);
      EXPECT_EQ(direct_pairs.uses(), std::ranges::count(mask, 1));
    }
  }
}

TEST_P(Masks, ThatAreNarrowLoadRowsOfFewColumnsEvenForOneQuery) {
  if (!on_cpu()) GTEST_SKIP() << "only the CPU chooses by the width";
  Random random(1);
  const Table table = draw(Kind::bell, {6000, 24});
  const Mask mask = draw_mask(6000, 0.01, random);
  const Job job{.corpus = store(table), .queries = store(table.slice(0, 1))};
  const Index index(job.corpus.matrix, here());
  const Switched subsets(Optimization::allowed_subsets);
  EXPECT_EQ(difference(search_index(index, job, mask), search_allowed(job, mask)), "");
  EXPECT_EQ(subsets.uses(), std::ranges::count(mask, 1));
}

TEST_P(Masks, OfAnyShareServeAFewQueriesThatScanWholeLeaves) {
  if (!on_cpu()) GTEST_SKIP() << "only the CPU scans leaves";
  Random random(1);
  for (const int columns : {21, 131}) {
    const Table table = draw(Kind::bell, {1500, columns});
    Job job{.corpus = store(table)};
    const Index index(job.corpus.matrix, here());
    for (const double share : {0.2, 0.6, 1.0}) {
      const Mask mask = draw_mask(1500, share, random);
      job.queries = store(table.slice(0, random.pick({1, 2, 4})));
      const Neighbors expected = search_allowed(job, mask);
      const Switched subsets(Optimization::allowed_subsets, Switch::off);
      const Switched scans(Optimization::leaf_scans);
      EXPECT_EQ(difference(search_index(index, job, mask), expected), "") << share;
      EXPECT_GT(scans.uses(), 0) << share;
    }
  }
}

TEST_P(Masks, MayHideEveryCopyThatWasKept) {
  const Job job{.corpus = store(column_of(std::vector<double>(900, 2))),
                .queries = store(column_of({1})),
                .options = {.k = 2}};
  Mask mask(900);
  mask[700] = mask[899] = 1;
  EXPECT_EQ(list_of(search_index(Index(job.corpus.matrix, here()), job, mask), 0),
            (List{{700, 1}, {899, 1}}));
}

TEST_P(Masks, GoWithGroupsAndAdditions) {
  Random random(1);
  for (const Storage storage : kDenseAndSparse) {
    const Table table = draw(Kind::counts, {900, 6, 3});
    Job job{.corpus = store(table, storage), .queries = store(table.slice(0, 60), storage)};
    for (int row = 0; row < 900; ++row) job.groups.push_back(row / 200 - 1);
    for (int row = 0; row < 60; ++row) job.query_groups.push_back(random.below(7) - 2);
    expect_right(job);
    Index index(Matrix(), here());
    for (const auto& [begin, end] : {std::pair{0, 100}, {100, 650}, {650, 830}, {830, 900}}) {
      index.add(store(table.slice(begin, end), storage),
                {.groups = std::span(job.groups).subspan(begin, end - begin)});
    }
    EXPECT_TRUE(std::ranges::equal(index.groups(), job.groups));
    Mask mask = draw_mask(900, 0.3, random);
    std::fill(mask.begin() + 650, mask.begin() + 830, 0);
    for (const Mask& own : {mask, Mask(900, 1)})
      EXPECT_EQ(difference(search_index(index, job, own), search_allowed(job, own)), "");
  }
}

TEST(Mask, ThatLeavesTooFewRowsIsAnErrorWithBothNumbers) {
  const Input rows = store(column_of({0, 1, 2, 3}));
  const std::vector<std::int64_t> groups{5, 5, 6, 7};
  const Index index(rows.matrix, {.groups = groups, .backend = Backend::cpu});
  const auto refusal = [&](const SearchOptions& options) {
    return message_of<Error>([&] { index.search(rows, options); });
  };
  const Mask mask{1, 1, 1, 0};
  EXPECT_TRUE(mentions(refusal({.k = 4, .allow = mask}), {"k is 4", "only 3"}));
  EXPECT_TRUE(mentions(refusal({.k = 2, .query_groups = groups, .allow = mask}),
                       {"query 0 needs 2", "only 1 allowed"}));
  EXPECT_TRUE(mentions(refusal({.k = 1, .allow = Mask()}), {"0 values", "4 rows"}));
  EXPECT_TRUE(mentions(refusal({.k = 1, .query_groups = std::span(groups).first(3)}),
                       {"3 group labels", "4 queries"}));
  EXPECT_EQ(index.search(rows, {.radius = 9, .allow = Mask(4)}).offsets.back(), 0);
}

}  // namespace
}  // namespace nearkin::test
