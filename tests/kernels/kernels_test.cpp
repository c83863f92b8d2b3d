// Each build of the CPU's kernels against plain loops, and the arithmetic that could differ between
// processors against fixed values.

#include <gtest/gtest.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>
#include <random>
#include <tuple>

#include "backends/cpu/isa/usable.hpp"
#include "math/metrics.hpp"
#include "platform/numbers.hpp"
#include "platform/scalar.hpp"

namespace nearkin::cpu {
namespace {

// The standard fixes this generator's numbers, but not what its distributions make of them.
using Random = std::mt19937;

int between(Random& random, int least, int most) {
  return least + static_cast<int>(random() % static_cast<unsigned>(most - least + 1));
}

std::vector<int> draw(Random& random, int count, int least, int most) {
  std::vector<int> values(count);
  for (int& value : values) value = between(random, least, most);
  return values;
}

// Rows of bytes in both of the kernels' layouts, with no room to spare.
struct Sketches {
  Sketches(Random& random, int rows, int width, int alignment)
      : width(width), stride(round_up(width, alignment)), sums(rows) {
    plain.resize(static_cast<std::size_t>(rows) * stride);
    strips.resize(static_cast<std::size_t>(rows) * width);
    for (int row = 0; row < rows; ++row) {
      for (int column = 0; column < width; ++column) {
        const int value = row % 8 == 1 ? 127 : row % 8 == 2 ? -127 : between(random, -127, 127);
        plain[row * stride + column] = static_cast<std::int8_t>(value);
        sums[row] += value;
        const int step = (row / kStripRows * width + column) / kStepBytes;
        strips[(step * kStripRows + row % kStripRows) * kStepBytes + column % kStepBytes] =
            static_cast<std::uint8_t>(value + 128);
      }
    }
  }

  PlainRows rows() const { return {plain.data(), sums.data(), width, stride}; }

  int product(int row, const Sketches& other, int other_row) const {
    const auto own = plain.begin() + std::ptrdiff_t{row} * stride;
    return std::inner_product(own, own + width,
                              other.plain.begin() + std::ptrdiff_t{other_row} * stride, 0);
  }

  int width;
  int stride;
  std::vector<int> sums;
  std::vector<std::int8_t> plain;
  std::vector<std::uint8_t> strips;
};

struct RandomLimits {
  RandomLimits(Random& random, int rows, int most)
      : needs(draw(random, rows, 0, most)),
        halves(draw(random, rows, 0, most)),
        labels(draw(random, rows, 0, 9)) {}

  RowLimits all() const { return {needs.data(), halves.data(), labels.data()}; }
  Limits of(int row) const { return {needs[row], halves[row]}; }

  std::vector<int> needs;
  std::vector<int> halves;
  std::vector<int> labels;
};

class EveryBuild : public testing::TestWithParam<NamedKernels> {
 protected:
  const Kernels& kernels_ = *GetParam().kernels;
  Random random_{7};
};

INSTANTIATE_TEST_SUITE_P(On, EveryBuild, testing::ValuesIn(usable_kernels()),
                         [](const auto& info) { return info.param.name; });

TEST_P(EveryBuild, FilterFindsThePairsThatReachTheirLimits) {
  for (const int width : {4, 28, 32, 60, 64, 68, 96, 512, 516, 932, 1088}) {
    const Sketches a(random_, kLeafRows, width, kernels_.row_alignment);
    const Sketches b(random_, kStripRows, width, kernels_.row_alignment);
    const auto most = static_cast<int>(8000 * std::sqrt(width));
    const RandomLimits a_limits(random_, kLeafRows, most);
    const RandomLimits b_limits(random_, kStripRows, most);
    // So many rows, of which one in `gap` is left out.
    for (const auto& [rows, gap] : {std::pair{1, 999},
                                    {9, 999},
                                    {32, 999},
                                    {33, 999},
                                    {145, 999},
                                    {256, 999},
                                    {256, 70},
                                    {256, 2}}) {
      std::vector<std::uint8_t> chosen;
      std::vector<std::tuple<int, int, int>> expected;
      for (int i = kLeafRows - rows; i < kLeafRows; ++i) {
        if (i % gap == 0 && gap < kLeafRows) continue;
        chosen.push_back(static_cast<std::uint8_t>(i));
        for (int j = 0; j < kStripRows; ++j) {
          const int product = a.product(i, b, j);
          if (product >= least_product(a_limits.of(i), b_limits.of(j)) &&
              a_limits.labels[i] != b_limits.labels[j]) {
            expected.emplace_back(i, j, product);
          }
        }
      }
      const auto num_chosen = static_cast<int>(chosen.size());
      chosen.resize(round_up(num_chosen, kGroupRows));
      std::vector<Hit> hits(chosen.size() * kStripRows);
      hits.resize(kernels_.filter({.a = a.rows(),
                                   .a_limits = a_limits.all(),
                                   .chosen = chosen.data(),
                                   .num_chosen = num_chosen,
                                   .strip = b.strips.data(),
                                   .b_limits = b_limits.all(),
                                   .hits = hits.data(),
                                   .wants_rows_only = false}));
      std::vector<std::tuple<int, int, int>> found;
      found.reserve(hits.size());
      for (const Hit& hit : hits) found.emplace_back(hit.a, hit.b, hit.product);
      std::ranges::sort(found);
      EXPECT_EQ(found, expected) << width << " columns, " << rows << " rows, gap " << gap;
      EXPECT_TRUE(rows < kStripRows || !expected.empty());
    }
  }
}

TEST_P(EveryBuild, MultipliesOneRowWithALeaf) {
  for (const int width : {4, 100}) {
    const Sketches axis(random_, kStripRows, width, kStepBytes);
    const Sketches leaf(random_, kLeafRows, width, kStepBytes);
    std::vector<float> places(kLeafRows);
    kernels_.place(axis.rows(), leaf.strips.data(), kLeafRows, 0.5F, places.data());
    for (int row = 0; row < kLeafRows; ++row)
      EXPECT_EQ(places[row], 0.5F * static_cast<float>(axis.product(0, leaf, row))) << row;
    std::vector<float> products(kLeafRows);
    kernels_.multiply_leaf(axis.rows(), leaf.strips.data(), 0.5F, products.data());
    EXPECT_EQ(products, places);
  }
}

// Rounding shows in the last bits of each key: a fused or reordered sum changes the digest.
TEST_P(EveryBuild, KeysHaveTheSameBitsOnEveryProcessor) {
  constexpr int kColumns = 77;
  std::uint64_t digest = 0;
  const auto add = [&](double key) {
    digest = digest * 1000003 + std::bit_cast<std::uint64_t>(key);
  };
  for (const Metric metric : {Metric::euclidean, Metric::cosine, Metric::dot, Metric::correlation,
                              Metric::manhattan, Metric::chebyshev}) {
    std::vector<float> narrow;
    std::vector<double> wide;
    std::vector<int> ids;
    for (int at = 0; at < 2 * kColumns; ++at) {
      wide.push_back(between(random_, 1, 99999) / 7.0);
      narrow.push_back(static_cast<float>(wide.back()));
      ids.push_back(at % kColumns * 2 + between(random_, 0, 1));
    }
    Space space{};
    space.width = 2 * kColumns;
    space.metric = description_of(metric);
    const RowFacts facts{.norm = 7e9, .mean = 0.1, .id = 0, .label = 0};
    const DenseRow x{wide.data(), facts.mean, true};
    const DenseRow y{&narrow[kColumns], facts.mean, false};
    add(kernels_.dense_sum(space.metric, x, y, kColumns));
    add(kernels_.dense_sum(space.metric, {narrow.data(), facts.mean, false}, y, kColumns));
    add(kernels_.sparse_key(space, {ids.data(), wide.data(), 0, kColumns, true}, facts,
                            {ids.data(), wide.data(), kColumns, 2L * kColumns, true}, facts));
  }
  EXPECT_EQ(digest, 15749398053571009650U);
}

TEST(Float16, WidensToItsValue) {
  for (int bits = 0; bits < 0x7c00; ++bits) {
    const int exponent = bits >> 10;
    const double value =
        exponent == 0 ? std::ldexp(bits, -24) : std::ldexp(1024 + bits % 1024, exponent - 25);
    ASSERT_EQ(Float16{static_cast<std::uint16_t>(bits)}, value) << bits;
    ASSERT_EQ(Float16{static_cast<std::uint16_t>(bits | 0x8000)}, -value) << bits;
  }
  EXPECT_EQ(Float16{0xfc00}, -INFINITY);
  EXPECT_TRUE(std::isnan(static_cast<float>(Float16{0x7c01})));
}

}  // namespace
}  // namespace nearkin::cpu
