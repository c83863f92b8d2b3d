#include "ops/simd.hpp"

// Memory sets the pace, so the sets between the baseline and AVX2 are not worth compiling.
#define HWY_DISABLED_TARGETS (HWY_SSSE3 | HWY_SSE4 | HWY_AVX3_DL)
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ops/simd.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace nearkin::ops::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

// One core reads faster when it asks for memory ahead of the hardware's own guess.
template <class T>
void prefetch_ahead(const T* address) {
  constexpr std::size_t kDistanceBytes = 2048;
  __builtin_prefetch(reinterpret_cast<const char*>(address) + kDistanceBytes);
}

template <class T>
Total<T> sum(std::span<const T> values) {
  const hn::ScalableTag<SumOf<T>> wide;
  const std::size_t lanes = hn::Lanes(wide);
  const T* data = values.data();
  auto first = hn::Zero(wide);
  auto second = hn::Zero(wide);
  std::size_t i = 0;
  Total<T> total = 0;
  if constexpr (std::is_same_v<T, std::int64_t>) {
    // The sums of the low and the high halves cannot overflow.
    for (; i + lanes <= values.size(); i += lanes) {
      prefetch_ahead(data + i);
      const auto loaded = hn::LoadU(wide, data + i);
      first = hn::Add(first, hn::And(loaded, hn::Set(wide, 0xffffffff)));
      second = hn::Add(second, hn::ShiftRight<32>(loaded));
    }
    total = Total<T>{hn::GetLane(hn::SumOfLanes(wide, second))} * (std::int64_t{1} << 32);
  } else {
    const hn::Rebind<T, decltype(wide)> narrow;
    for (; i + 2 * lanes <= values.size(); i += 2 * lanes) {
      prefetch_ahead(data + i);
      if constexpr (sizeof(T) == 8) {
        prefetch_ahead(data + i + lanes);
        first = hn::Add(first, hn::LoadU(narrow, data + i));
        second = hn::Add(second, hn::LoadU(narrow, data + i + lanes));
      } else {
        first = hn::Add(first, hn::PromoteTo(wide, hn::LoadU(narrow, data + i)));
        second = hn::Add(second, hn::PromoteTo(wide, hn::LoadU(narrow, data + i + lanes)));
      }
    }
    first = hn::Add(first, second);
  }
  total += hn::GetLane(hn::SumOfLanes(wide, first));
  for (; i < values.size(); ++i) total += data[i];
  return total;
}

template <class T>
Bounds<T> bounds(std::span<const T> values) {
  const hn::ScalableTag<T> tag;
  const std::size_t lanes = hn::Lanes(tag);
  const T* data = values.data();
  auto low = hn::Set(tag, data[0]);
  auto high = low;
  auto nans = hn::FirstN(tag, 0);
  std::size_t i = 0;
  for (; i + lanes <= values.size(); i += lanes) {
    prefetch_ahead(data + i);
    const auto loaded = hn::LoadU(tag, data + i);
    low = hn::Min(low, loaded);
    high = hn::Max(high, loaded);
    if constexpr (std::is_floating_point_v<T>) nans = hn::Or(nans, hn::IsNaN(loaded));
  }
  Bounds<T> found{hn::GetLane(hn::MinOfLanes(tag, low)), hn::GetLane(hn::MaxOfLanes(tag, high)),
                  !hn::AllFalse(tag, nans)};
  for (; i < values.size(); ++i) {
    found = {std::min(found.low, data[i]), std::max(found.high, data[i]),
             found.has_nan || is_nan(data[i])};
  }
  return found;
}

void outer_row(std::span<const double> vector, double factor, double divisor, double* row) {
  const hn::ScalableTag<double> tag;
  const std::size_t lanes = hn::Lanes(tag);
  std::size_t i = 0;
  for (; i + lanes <= vector.size(); i += lanes) {
    auto entries = hn::Mul(hn::Set(tag, factor), hn::LoadU(tag, vector.data() + i));
    if (divisor != 1) entries = hn::Div(entries, hn::Set(tag, divisor));
    hn::StoreU(entries, tag, row + i);
  }
  for (; i < vector.size(); ++i) row[i] = factor * vector[i] / divisor;
}

const SimdLoops* loops() {
  static constexpr SimdLoops kLoops{{sum<std::int32_t>, bounds<std::int32_t>},
                                    {sum<std::int64_t>, bounds<std::int64_t>},
                                    {sum<float>, bounds<float>},
                                    {sum<double>, bounds<double>},
                                    outer_row};
  return &kLoops;
}

}  // namespace
}  // namespace nearkin::ops::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace nearkin::ops {

HWY_EXPORT(loops);

const SimdLoops& simd_loops() { return *HWY_DYNAMIC_DISPATCH(loops)(); }

}  // namespace nearkin::ops
#endif
