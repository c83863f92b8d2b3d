// Worked cases, edges and errors.

#include <sys/mman.h>

#include <cmath>
#include <numeric>
#include <random>
#include <thread>

#include "backends/cuda/runtime.hpp"
#include "ops/every_place.hpp"
#include "platform/simulation.hpp"

namespace nearkin::ops {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::ThrowsMessage;
using Ints = std::vector<std::int32_t>;
using Longs = std::vector<std::int64_t>;
using Doubles = std::vector<double>;

constexpr std::int64_t kMax = std::numeric_limits<std::int64_t>::max();
constexpr std::int64_t kMin = std::numeric_limits<std::int64_t>::min();
constexpr double kNan = std::numeric_limits<double>::quiet_NaN();

Ints random_ints(std::size_t size, int low, int high) {
  std::mt19937 random(size);
  Ints values(size);
  for (int& value : values) value = std::uniform_int_distribution(low, high)(random);
  return values;
}

TEST_P(Small, MaximumOfAThousandIntegers) {
  Ints with_last = random_ints(1000, 0, 999);
  with_last.back() = 1000;
  for (const Ints& values : {random_ints(1000, 0, 1 << 30), random_ints(1000, -(1 << 30), -1),
                             random_ints(1000, 0, 9), with_last}) {
    const auto found = minmax(place(values).view(), options());
    EXPECT_EQ(found.max, std::ranges::max(values));
    EXPECT_EQ(found.argmax, std::ranges::max_element(values) - values.begin());
  }
}

TEST_P(Small, TiesGoToTheFirst) {
  EXPECT_EQ(minmax(place(Ints{4, 9, 9, 1, 9}).view(), options()).argmax, 1);
  EXPECT_EQ(minmax(place(Doubles{-0.0, 0.0}).view(), options()).argmax, 0);
  EXPECT_THAT(topk(place(Ints{4, 9, 9, 1, 9}).view(), 2, Select::largest, options()).indices,
              ElementsAre(1, 2));
}

TEST_P(Large, OuterProductOf8192Integers) {
  constexpr std::int64_t kSize = 8192;
  Array<double> matrix(kSize * kSize);
  for (const int low : {0, 1}) {
    const Ints values = random_ints(kSize, low, 40);
    const double norm =
        std::sqrt(std::inner_product(values.begin(), values.end(), values.begin(), 0.0));
    const Outer found = outer(place(values).view(), matrix, Scale::divide_by_norm, options());
    EXPECT_EQ(found.norm, norm);
    EXPECT_NE(found.norm, std::round(norm));
    EXPECT_EQ(found.max, 1600 / norm);
    EXPECT_EQ(found.min, low / norm);
    const Extremes<double> stored = minmax(matrix);
    EXPECT_EQ(std::tie(found.min, found.max, found.argmin, found.argmax),
              std::tie(stored.min, stored.max, stored.argmin, stored.argmax));
  }
}

TEST_P(Small, SumOf1024FloatsIsWithinItsBound) {
  std::vector<float> values(1024);
  for (int i = 0; float& value : values) value = 1.0F / static_cast<float>(++i);
  const long double exact = std::accumulate(values.begin(), values.end(), 0.0L);
  EXPECT_LE(std::fabs(sum(place(values).view(), options()) - exact), 1024 * 0x1p-53 * exact);
}

TEST_P(Small, HistogramOf300Integers) {
  const Ints values = random_ints(300, 0, 63);
  Array<std::int64_t> expected(64, 0);
  for (const int value : values) ++expected[value];
  const auto placed = place(values);
  EXPECT_EQ(histogram(placed.view(), {.count = 64, .range = {{0, 64}}}, options()).counts,
            expected);
  expected.resize(std::ranges::max(values) + 1);
  EXPECT_EQ(histogram(placed.view(), {}, options()).counts, expected);
}

TEST_P(Small, ScanOfZeroToNineteen) {
  Ints values(20);
  std::iota(values.begin(), values.end(), 0);
  EXPECT_EQ(scan(place(values).view(), Scan::inclusive, options()).back(), 190);
  EXPECT_EQ(scan(place(values).view(), Scan::exclusive, options()).back(), 171);
}

TEST_P(Small, AScanCarriesItsSumFromPieceToPiece) {
  const Ints values(1100, 3);
  simulates_large_jobs = true;
  EXPECT_EQ(scan(place(values).view(), Scan::inclusive, options()).back(), 3300);
  EXPECT_EQ(scan(place(values).view(), Scan::exclusive, options()).back(), 3297);
  simulates_large_jobs = false;
}

TEST_P(Small, OnlyAResultThatDoesNotFitOverflows) {
  const auto sum_of = [](const Longs& values) { return sum(place(values).view(), options()); };
  EXPECT_EQ(sum_of({kMax, kMax, kMin, kMin, 5}), 3);
  EXPECT_EQ(sum_of({kMin, 0}), kMin);
  const auto too_large = [&] { sum_of({kMax, 1}); };
  EXPECT_THAT(too_large, ThrowsMessage<Error>(HasSubstr("9223372036854775808, overflows")));
  EXPECT_THROW(sum_of({kMin, -1}), Error);

  const auto scan_of = [](const Longs& values, Scan kind) {
    return scan(place(values).view(), kind, options());
  };
  EXPECT_THROW(scan_of({kMax, 1, -1}, Scan::inclusive), Error);
  EXPECT_THROW(scan_of({kMin, -1, 1}, Scan::exclusive), Error);
  EXPECT_THAT(scan_of({kMax, 1}, Scan::exclusive), ElementsAre(0, kMax));
  // Every running sum fits, though the sum of the second half does not.
  Longs values(5000, 0);
  values[0] = kMin;
  values[3000] = values[3001] = kMax;
  EXPECT_EQ(scan_of(values, Scan::inclusive).back(), kMax - 1);
}

TEST_P(Large, OverflowBetweenPiecesIsFound) {
  Longs values((1 << 23) + 1, 0);
  values[0] = kMax;
  values[values.size() - 2] = 1;
  EXPECT_THROW(scan(place(values).view(), Scan::exclusive, options()), Error);
}

TEST_P(Small, EmptyInput) {
  const auto none = place(Ints{});
  EXPECT_EQ(sum(none.view(), options()), 0);
  EXPECT_THAT(scan(none.view(), Scan::exclusive, options()), IsEmpty());
  EXPECT_THAT(histogram(none.view(), {}, options()).counts, IsEmpty());
  EXPECT_THAT(histogram(none.view(), {.count = 2}, options()).edges, ElementsAre(0, 0.5, 1));
  EXPECT_THAT(topk(none.view(), 0, Select::largest, options()).values, IsEmpty());
  EXPECT_THROW(topk(none.view(), 1, Select::largest, options()), Error);
  EXPECT_THROW(minmax(none.view(), options()), Error);
  EXPECT_THROW(outer(none.view(), Scale::none, options()), Error);
}

TEST_P(Small, NanIsTreatedAsNumpyDoes) {
  const auto values = place(Doubles{1, kNan, 3, kNan});
  EXPECT_TRUE(std::isnan(sum(values.view(), options())));
  EXPECT_EQ(minmax(values.view(), options()).argmin, 1);
  EXPECT_THAT(topk(values.view(), 3, Select::largest, options()).indices, ElementsAre(1, 3, 2));
  EXPECT_THAT(topk(values.view(), 3, Select::smallest, options()).indices, ElementsAre(0, 2, 1));
  EXPECT_THAT(histogram(values.view(), {.count = 2, .range = {{0, 3}}}, options()).counts,
              ElementsAre(1, 1));
  EXPECT_THAT([&] { histogram(values.view(), {.count = 2}, options()); },
              ThrowsMessage<Error>(HasSubstr("position 1 holds nan")));
}

TEST_P(Small, HistogramsOfExtremeRanges) {
  const auto counts = [](const auto& values, const Bins& bins) {
    return histogram(place(values).view(), bins, options()).counts;
  };
  EXPECT_THAT(counts(Longs{kMin, -1, 0, kMax}, {.count = 2}), ElementsAre(2, 2));
  EXPECT_THAT(counts(Ints{-5, 0, 5}, {4, {{-4e10, 4e10}}}), ElementsAre(0, 1, 2, 0));
  EXPECT_THAT(counts(Ints{0, 1}, {2, {{0.25, 0.75}}}), ElementsAre(0, 0));
  EXPECT_THAT(counts(Ints{0, 1}, {1, {{-2e10, -1e10}}}), ElementsAre(0));
  EXPECT_THAT(counts(Ints{-1, 0, 1, 2, 3}, {2, {{0, 2}}}), ElementsAre(1, 2));
  EXPECT_THAT(counts(Ints{7, 7}, {.count = 3}), ElementsAre(0, 2, 0));
  EXPECT_THAT(counts(Doubles{0, 1e-305, 3e-305}, {.count = 2}), ElementsAre(2, 1));
  EXPECT_THAT(counts(std::vector{-3e38F, 1.0F, 3e38F}, {2, {{-3e38, 3e38}}}), ElementsAre(1, 2));
}

TEST_P(Large, ValuesBesideEveryEdgeLandInTheirBins) {
  for (const std::int64_t count : {10, 1000, 30000}) {
    const Bins bins{count, {{-0.3, 1.7}}};
    std::vector<float> values;
    for (const double edge : histogram(values, bins).edges) {
      values.push_back(static_cast<float>(edge));
      values.push_back(std::nextafter(values.back(), -1.0F));
    }
    Array<std::int64_t> expected(count, 2);
    expected.back() = 3;
    EXPECT_TRUE(histogram(place(values).view(), bins, options()).counts == expected) << count;
  }
}

TEST_P(Large, ThreadsMayCallAtOnce) {
  const auto work = [](int value) {
    const auto values = place(Ints(10000, value));
    for (int i = 0; i < 20; ++i) EXPECT_EQ(sum(values.view(), options()), 10000 * value);
  };
  const std::jthread other(work, 1);
  work(2);
}

TEST(Ops, OuterExtremesFollowRoundingAndInfinities) {
  // Products that underflow or overflow tie, and the first of them is not at the vector's extreme.
  EXPECT_EQ(outer(Doubles{2e-200, 1e-200, 1}).argmin, 0);
  EXPECT_EQ(outer(Doubles{1, 1e200, 2e200}).argmax, 4);
  EXPECT_EQ(outer(Doubles{-1, HUGE_VAL, 0}).argmax, 5);
  EXPECT_DOUBLE_EQ(outer(Doubles{3e200, -4e200}).norm, 5e200);
  EXPECT_EQ(outer(Ints{2, -5, 3}).min, -15);
}

TEST(Ops, MistakesAreNamed) {
  const auto fails_with = [](const char* text) { return ThrowsMessage<Error>(HasSubstr(text)); };
  Longs values{3, -1, 2};
  Longs too_short(2);
  EXPECT_THAT([&] { topk(values, 4); }, fails_with("k is 4, but there are only 3"));
  EXPECT_THAT([&] { histogram(values); }, fails_with("position 1 holds -1"));
  EXPECT_THAT([&] { histogram(Longs{kMax}); }, fails_with("give a number of bins"));
  EXPECT_THAT([&] { histogram(Doubles{1}); }, fails_with("give a number of bins"));
  EXPECT_THAT([&] { histogram(values, {.count = 0}); }, fails_with("bins, not 0"));
  EXPECT_THAT([&] { histogram(values, {.range = {{2, 1}}}); }, fails_with("finite and rise"));
  EXPECT_THAT([&] { histogram(Doubles{1e300}, {.count = 2}); }, fails_with("cannot hold"));
  EXPECT_THAT([&] { scan(values, values); }, fails_with("overlaps"));
  EXPECT_THAT([&] { scan(values, too_short); }, fails_with("has 2 entries"));
  EXPECT_THAT([&] { outer(Ints{0}, Scale::divide_by_norm); }, fails_with("no norm"));
}

constexpr std::int64_t kPast31Bits = (std::int64_t{1} << 31) + 10;

void expect_two_marks(ArrayView<const std::int32_t> values) {
  EXPECT_EQ(sum(values), 2);
  const auto found = minmax(values);
  EXPECT_EQ(found.argmin, kPast31Bits - 2);
  EXPECT_EQ(found.argmax, kPast31Bits - 1);
  EXPECT_THAT(topk(values, 2).indices, ElementsAre(kPast31Bits - 1, 0));
  EXPECT_THAT(histogram(values, {3, {{-1, 2}}}).counts, ElementsAre(0, kPast31Bits - 2, 0));
}

// Pages that are only read all share the kernel's page of zeros.
TEST(Huge, PositionsPast31BitsOnTheCpu) {
  constexpr std::size_t kBytes = kPast31Bits * sizeof(std::int32_t);
  void* memory = mmap(nullptr, kBytes, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (memory == MAP_FAILED) GTEST_SKIP() << "no room to map 8 GiB";
  madvise(memory, kBytes, MADV_HUGEPAGE);
  auto* values = static_cast<std::int32_t*>(memory);
  values[kPast31Bits - 2] = -3;
  values[kPast31Bits - 1] = 5;
  expect_two_marks({values, kPast31Bits});
  munmap(memory, kBytes);
}

TEST(Huge, PositionsPast31BitsOnCuda) {
  if (cuda::probe().devices.empty()) GTEST_SKIP() << cuda::probe().reason;
  device::Device& device = cuda::open(0);
  if (device.free_bytes() < std::size_t{25} << 30) GTEST_SKIP() << "needs 25 GiB on the device";
  const device::Buffer input = device.allocate(kPast31Bits * sizeof(std::int32_t));
  const device::Buffer output = device.allocate(kPast31Bits * sizeof(std::int64_t));
  const auto queue = device.borrow_queue();
  queue->fill(input, input.bytes, 0);
  queue->finish();
  const Location location{.memory = Memory::cuda};
  const ArrayView values(static_cast<std::int32_t*>(input.handle.get()), kPast31Bits, location);
  cuda::copy(0, values.data + kPast31Bits - 2, Ints{-3, 5}.data(), 2 * sizeof(std::int32_t));
  expect_two_marks(values);

  queue->fill(input, input.bytes, 3);
  queue->finish();
  const ArrayView sums(static_cast<std::int64_t*>(output.handle.get()), kPast31Bits, location);
  scan(values, sums, Scan::exclusive);
  const auto found = minmax(sums);
  EXPECT_EQ(found.max, 3 * (kPast31Bits - 1));
  EXPECT_EQ(found.argmax, kPast31Bits - 1);
}

}  // namespace
}  // namespace nearkin::ops
