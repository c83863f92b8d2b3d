// Random arrays against the standard library, at sizes on either side of every block boundary.

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <numeric>
#include <random>

#include "ops/every_place.hpp"

namespace nearkin::ops {
namespace {

enum class Pattern : std::uint8_t { wide, few, equal, rising, special };
constexpr int kPatterns = 5;

// Whole numbers, which floats add up exactly in any order, and in `special` zeros of both signs,
// an infinity and NaNs.
template <class T>
std::vector<T> random_values(std::int64_t size, Pattern pattern, std::mt19937_64& random) {
  const std::int64_t reach = std::is_floating_point_v<T> ? 1 << 23
                             : sizeof(T) == 4            ? std::numeric_limits<std::int32_t>::max()
                                                         : std::int64_t{1} << 38;
  std::vector<T> values(size);
  for (std::int64_t i = 0; i < size; ++i) {
    std::int64_t value = static_cast<std::int64_t>(random() % 5) - 2;
    if (pattern == Pattern::wide) value = static_cast<std::int64_t>(random() % (2 * reach)) - reach;
    if (pattern == Pattern::equal) value = -7;
    if (pattern == Pattern::rising) value = i / 3;
    values[i] = static_cast<T>(value);
  }
  if (std::is_floating_point_v<T> && pattern == Pattern::special) {
    using Limits = std::numeric_limits<T>;
    for (T& value : values) value *= T{0};
    for (const T rare : {Limits::infinity(), Limits::quiet_NaN(), T{-Limits::quiet_NaN()}}) {
      if (random() % 2 == 0) values[random() % size] = rare;
    }
  }
  return values;
}

template <class T>
bool same(T left, T right) {
  return left == right || (std::isnan(left) && std::isnan(right));
}

// Where they first differ, or -1.
template <class Left, class Right>
std::int64_t difference(const Left& left, const Right& right) {
  const auto [at, other] = std::ranges::mismatch(left, right, same<typename Left::value_type>);
  return at == left.end() && other == right.end() ? -1 : at - left.begin();
}

template <class T>
void expect_extremes(const Extremes<T>& found, const std::vector<T>& values) {
  const auto nan = std::ranges::find_if(values, [](T value) { return std::isnan(value); });
  const auto low = nan != values.end() ? nan : std::ranges::min_element(values);
  const auto high = nan != values.end() ? nan : std::ranges::max_element(values);
  EXPECT_EQ(found.argmin, low - values.begin());
  EXPECT_EQ(found.argmax, high - values.begin());
  EXPECT_TRUE(same(found.min, *low) && same(found.max, *high));
  if (nan != values.end()) return;
  EXPECT_EQ(std::signbit(found.min), std::signbit(*low));
  EXPECT_EQ(std::signbit(found.max), std::signbit(*high));
}

template <class T>
class Trial {
 public:
  Trial(const Place& place, std::int64_t size, int seed)
      : trace_(__FILE__, __LINE__,
               fmt::format("{} x {}, seed {}", size, name_of(scalar_of<T>()), seed)),
        place_(place),
        options_{.backend = place.backend},
        random_(seed),
        values_(random_values<T>(size, static_cast<Pattern>(seed % kPatterns), random_)),
        placed_(place, values_, seed % 4) {}

  void check_sum() {
    EXPECT_PRED2(same<SumOf<T>>, sum(placed_.view(), options_),
                 std::accumulate(values_.begin(), values_.end(), SumOf<T>{0}));
  }

  void check_minmax() { expect_extremes(minmax(placed_.view(), options_), values_); }

  void check_scan(Scan kind) {
    std::vector<SumOf<T>> expected(values_.size(), -1);
    const Placed<SumOf<T>> sums(place_, expected, static_cast<int>(random_() % 2));
    scan(placed_.view(), sums.view(), kind, options_);
    if (kind == Scan::inclusive) {
      std::inclusive_scan(values_.begin(), values_.end(), expected.begin(), std::plus(),
                          SumOf<T>{0});
    } else {
      std::exclusive_scan(values_.begin(), values_.end(), expected.begin(), SumOf<T>{0});
    }
    EXPECT_EQ(difference(sums.read(), expected), -1);
  }

  // The range ends on or near values, and leaves some out.
  void check_histogram(std::int64_t bins) {
    const auto pick = [&] {
      const auto value = static_cast<double>(values_[random_() % values_.size()]);
      return std::isfinite(value) ? value : 0;
    };
    const auto [low, high] = std::minmax({pick(), pick()});
    const double margin = std::max(std::fabs(low), std::fabs(high)) / 8 + 1;
    const Histogram found =
        histogram(placed_.view(), {.count = bins, .range = {{low, high + margin}}}, options_);
    ASSERT_EQ(found.edges.size(), bins + 1);
    std::vector<std::int64_t> expected(bins);
    for (const T value : values_) {
      const auto wide = static_cast<double>(value);
      if (!(wide >= found.edges.front() && wide <= found.edges.back())) continue;
      const auto above = std::upper_bound(found.edges.begin(), found.edges.end() - 1, wide);
      ++expected[above - found.edges.begin() - 1];
    }
    EXPECT_EQ(difference(found.counts, expected), -1) << bins << " bins";
  }

  void check_topk(std::int64_t most, Select select) {
    const auto k = static_cast<std::int64_t>(1 + random_() % std::min(most, std::ssize(values_)));
    const auto below = [](T a, T b) { return !std::isnan(a) && (std::isnan(b) || a < b); };
    std::vector<std::int64_t> order(values_.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::partial_sort(order, order.begin() + k, [&](std::int64_t a, std::int64_t b) {
      if (same(values_[a], values_[b])) return a < b;
      return below(values_[a], values_[b]) == (select == Select::smallest);
    });
    order.resize(k);
    std::vector<T> expected(k);
    std::ranges::transform(order, expected.begin(), [&](std::int64_t at) { return values_[at]; });
    const Top<T> found = topk(placed_.view(), k, select, options_);
    EXPECT_EQ(difference(found.indices, order), -1) << "k = " << k;
    EXPECT_EQ(difference(found.values, expected), -1) << "k = " << k;
  }

  void check_outer(Scale scale) {
    double squares = 0;
    for (const T value : values_) squares += std::pow(static_cast<double>(value), 2);
    if (squares == 0) scale = Scale::none;
    std::vector<double> expected(values_.size() * values_.size(), -1);
    const Placed<double> matrix(place_, expected, 1);
    const Outer found = outer(placed_.view(), matrix.view(), scale, options_);
    const double norm = std::sqrt(squares);
    EXPECT_TRUE(same(found.norm, norm) || std::fabs(found.norm - norm) < 1e-12 * norm);
    auto entry = expected.begin();
    for (const T left : values_) {
      for (const T right : values_) {
        *entry++ = static_cast<double>(left) * static_cast<double>(right) /
                   (scale == Scale::none ? 1 : found.norm);
      }
    }
    EXPECT_EQ(difference(matrix.read(), expected), -1);
    expect_extremes<double>(found, expected);
    expect_extremes<double>(outer(placed_.view(), scale, options_), expected);
  }

  void check_all(std::int64_t bins) {
    check_sum();
    check_minmax();
    check_scan(random_() % 2 == 0 ? Scan::inclusive : Scan::exclusive);
    check_histogram(bins);
    check_topk(random_() % 2 == 0 ? 10 : 5000,
               random_() % 2 == 0 ? Select::largest : Select::smallest);
    EXPECT_EQ(std::memcmp(placed_.read().data(), values_.data(), values_.size() * sizeof(T)), 0);
  }

 private:
  testing::ScopedTrace trace_;
  Place place_;
  Options options_;
  std::mt19937_64 random_;
  std::vector<T> values_;
  Placed<T> placed_;
};

// Around the limits of 32 copies, of one copy, and of local memory.
constexpr std::array<std::int64_t, 9> kBins{1, 7, 64, 128, 129, 4096, 4127, 4128, 20000};

TEST_P(Small, EveryKernelMatchesTheStandardLibrary) {
  int seed = 0;
  for_each_type([&]<class T>(T) {
    Trial<T>(GetParam(), 37, seed++).check_all(5000);
    Trial<T>(GetParam(), 13500, seed++).check_all(64);
    Trial<T>(GetParam(), 9, seed).check_outer(Scale::divide_by_norm);
  });
}

// A load, a warp, a group, a scan's tile, a group's share, and several of those.
TEST_P(Large, SizesAroundEveryBoundaryMatch) {
  int seed = 0;
  for_each_type([&]<class T>(T) {
    for (const std::int64_t boundary : {2, 4, 32, 256, 1024, 2048, 4096, 8192, 24576}) {
      for (const std::int64_t size : {boundary - 1, boundary, boundary + 1}) {
        for (int round = 0; round < kPatterns; ++round, ++seed) {
          Trial<T>(GetParam(), size, seed).check_all(kBins[seed % kBins.size()]);
        }
      }
    }
  });
}

// A CPU thread's task, and a round of them.
TEST_P(Large, SizesAroundATaskMatch) {
  int seed = 0;
  for_each_type([&]<class T>(T) {
    for (const std::int64_t size : {(1 << 18) - 1, 1 << 18, (1 << 18) + 1, 300007, (1 << 20) + 2}) {
      Trial<T>(GetParam(), size, seed).check_all(kBins[seed % kBins.size()]);
      ++seed;
    }
  });
}

// Host data goes to a device 2^23 values at a time.
TEST_P(Large, SeveralPiecesMatch) {
  const auto check = [](auto trial) {
    trial.check_all(64);
    trial.check_scan(Scan::inclusive);
    trial.check_scan(Scan::exclusive);
  };
  check(Trial<std::int32_t>(GetParam(), (1 << 23) + 1, 3));
  check(Trial<float>(GetParam(), (1 << 23) + 5000, 5));
  Trial<double>(GetParam(), 2900, 0).check_outer(Scale::divide_by_norm);
}

TEST_P(Large, OuterProductsMatchTheStoredMatrix) {
  int seed = 0;
  for_each_type([&]<class T>(T) {
    for (const std::int64_t size : {1, 2, 3, 5, 8, 9, 17, 255, 256, 257}) {
      for (int round = 0; round < kPatterns; ++round, ++seed) {
        Trial<T>(GetParam(), size, seed).check_outer(static_cast<Scale>(seed % 2));
      }
    }
  });
  for (const std::int64_t size : {2047, 2048, 2049}) {
    Trial<float>(GetParam(), size, 5).check_outer(Scale::none);
  }
}

}  // namespace
}  // namespace nearkin::ops
