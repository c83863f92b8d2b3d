// Rows take the route that suits what they hold, and keep the bytes of the way they were stored.

#include <string>

#include "every_kernel.hpp"
#include "samples.hpp"
#include "switched.hpp"

namespace nearkin::test {
namespace {

class Forms : public EveryKernel {
 protected:
  Route route_taken(const Job& job) const {
    const Neighbors found = run(job, here(job.options));
    EXPECT_EQ(Judge(job).fault_in(found), "") << job.description();
    return found.stats.route;
  }
};
NEARKIN_ON_EVERY_KERNEL(Forms);

TEST_P(Forms, ZerosAndOnesArePacked) {
  Random random(9500);
  const Table table = draw_bits({300, 67}, 0.2, random);
  for (const Metric metric : kMetrics) {
    const bool is_counted = metric != Metric::correlation && metric != Metric::chebyshev;
    for (const Storage storage : {Storage::row_major, Storage::column_major, Storage::csr32}) {
      const Switched packing(Optimization::packing);
      const Job job{.corpus = store(table, storage,
                                    random.pick({Scalar::uint8, Scalar::float16, Scalar::float64})),
                    .options = {.metric = metric}};
      EXPECT_EQ(route_taken(job) == Route::bits, is_counted) << job.description();
      EXPECT_EQ(packing.uses() > 0, is_counted);
    }
  }
}

TEST_P(Forms, OneOtherValueOnEitherSideIsNotLost) {
  Random random(9600);
  const Table bits = draw_bits({300, 40}, 0.4, random);
  Table other = bits;
  other.rows[299][0].value = 3;
  for (const Storage storage : kDenseAndSparse) {
    EXPECT_NE(route_taken({.corpus = store(other, storage)}), Route::bits);
    EXPECT_NE(route_taken({.corpus = store(bits), .queries = store(other, storage)}), Route::bits);
    EXPECT_EQ(route_taken({.corpus = store(bits), .queries = store(bits, storage)}), Route::bits);
    EXPECT_EQ(
        route_taken({.corpus = store(other, storage), .options = {.metric = Metric::jaccard}}),
        Route::bits);
  }
  const Input corpus = store(bits);
  const Input queries = store(other);
  EXPECT_EQ(
      difference(Index(corpus.matrix, here()).search(queries), search(corpus, queries, here())),
      "");
  EXPECT_TRUE(mentions(
      message_of<UsageError>([&] { search(corpus, queries, here({.route = Route::bits})); }),
      {"0 and 1"}));
}

// Unit rows that share no column are all about equally far, and differ only by their rounding.
TEST_P(Forms, MostlyZerosAreSparseAndSummedAsDense) {
  std::uint64_t seed = 9700;
  for (const Metric metric : kMetrics) {
    for (const Kind kind : {Kind::bell, Kind::uniform, Kind::counts}) {
      Random random(++seed);
      SCOPED_TRACE("seed " + std::to_string(seed));
      Table table = draw(kind, {560, 260, random.pick({2, 12})}, random);
      if (kind == Kind::uniform) table = normalized(std::move(table));
      Job job{.corpus = store(table.slice(0, 300), Storage::row_major,
                              random.pick({Scalar::float32, Scalar::float64})),
              .options = {.k = random.pick({3, 150}), .metric = metric}};
      if (random.chance(0.3)) job.queries = store(table.slice(300, 560));
      if (random.chance(0.3)) set_radius(job, 0, 100);
      const Switched sparse(Optimization::sparse_form);
      const bool has_bits = route_taken(job) == Route::bits;
      EXPECT_EQ(sparse.uses() > 0 || has_bits,
                metric != Metric::correlation && metric != Metric::chebyshev);
    }
  }
}

TEST_P(Forms, FewPairsPassTheFilterOfDifferences) {
  const Job job{.corpus = store(draw(Kind::sentinels, {1500, 30})),
                .options = {.metric = Metric::manhattan}};
  const Job plain{.corpus = store(draw(Kind::bell, {1500, 30})), .options = job.options};
  EXPECT_EQ(route_taken(job), Route::quantized);
  const Stats stats = run(plain, here(plain.options)).stats;
  EXPECT_LT(stats.candidates_per_row + stats.tiled_pairs_per_row, 250);
}

}  // namespace
}  // namespace nearkin::test
