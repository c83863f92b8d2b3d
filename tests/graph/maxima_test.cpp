// Short sparse rows with close relatives, which the CPU's inverted route tests by their maxima
// first.

#include <map>

#include "every_kernel.hpp"
#include "samples.hpp"
#include "switched.hpp"

namespace nearkin::test {
namespace {

// Each row has most of the columns of one of a few hundred families, and one of its own.
Table families(std::int64_t rows, bool has_signs, Random& random) {
  Table table{.columns = 3000, .rows = {}};
  for (std::int64_t row = 0; row < rows; ++row) {
    Random family(random.below(rows / 12));
    std::map<std::int64_t, double> entries{{random.below(table.columns), random.uniform() + 0.1}};
    for (int at = 0; at < 7; ++at) {
      const std::int64_t column = family.below(at == 0 ? 4 : table.columns);
      const double sign = has_signs && family.chance(0.5) ? -1 : 1;
      const double value = sign * (1 + family.uniform() + random.uniform() / 2);
      if (random.chance(0.85)) entries[column] = value;
    }
    Row& target = table.rows.emplace_back();
    for (const auto& [column, value] : entries) target.push_back({column, value});
  }
  return table;
}

class Maxima : public EveryKernel {
 protected:
  void SetUp() override {
    EveryKernel::SetUp();
    if (!on_cpu()) GTEST_SKIP() << "only the CPU has an inverted route";
  }
  void expect_inverted_right(const Job& job) const {
    Options options = here(job.options);
    options.route = Route::inverted;
    EXPECT_EQ(Judge(job).fault_in(run(job, options)), "") << describe(job, options);
  }
};
NEARKIN_ON_EVERY_KERNEL(Maxima);

TEST_P(Maxima, EveryMetricWithAndWithoutSigns) {
  Random random(8000);
  for (const Metric metric : kMetrics) {
    for (const bool has_signs : {false, true}) {
      const Table table = families(3003, has_signs, random);
      Job job{.corpus = store(table, Storage::csr32), .options = {.k = 3, .metric = metric}};
      if (random.chance(0.3)) job.groups = draw_groups(table.size(), random);
      set_radius(job, random.below(table.size()), 2);
      expect_inverted_right(job);
    }
  }
}

TEST_P(Maxima, GraphsAndSearchesOverTwoSegments) {
  const Switched maxima(Optimization::maxima);
  Random random(8001);
  const Table table = families(10'500, true, random);
  Job job{.corpus = store(table, Storage::csr32), .options = {.k = 3, .metric = Metric::cosine}};
  expect_inverted_right(job);
  job.corpus = store(table.slice(200, table.size()), Storage::csr32);
  job.queries = store(table.slice(0, 200), Storage::csr32);
  job.options.radius = 0.4;
  expect_inverted_right(job);
  EXPECT_GT(maxima.uses(), 0);
}

}  // namespace
}  // namespace nearkin::test
