#include "ops/simd.hpp"

// Memory sets the pace, so only the baseline, AVX2 and AVX-512 are worth compiling. Later sets have
// lower bits.
#ifdef __x86_64__
#define HWY_DISABLED_TARGETS (HWY_SSSE3 | HWY_SSE4 | (HWY_AVX3 - 1))
#else
#define HWY_COMPILE_ONLY_STATIC
#endif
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

// The first loop has no branch, so that the compiler vectorises it for each instruction set.
template <class T>
void find_bins(std::span<const T> values, const Binning<T>& binning, int* __restrict bins) {
  const BinGuess<T> guess = binning.guess;
  const int fraction = (1 << guess.shift) - 1;
  for (std::size_t i = 0; i < values.size(); i += 64 / sizeof(T)) prefetch_ahead(&values[i]);
  int least_fraction = fraction;
  for (std::size_t i = 0; i < values.size(); ++i) {
    const T clamped = std::min(std::max(guess.first, values[i]), guess.last);
    const int outside = -static_cast<int>(clamped != values[i]);
    const int place = guess.place(clamped);
    bins[i] = (place >> guess.shift & ~outside) | (guess.bins & outside);
    least_fraction = std::min(least_fraction, (place | outside) & fraction);
  }
  if (least_fraction >= guess.doubt) return;
  const T* firsts = binning.firsts.data();
  for (std::size_t i = 0; i < values.size(); ++i) {
    if (!(values[i] >= guess.first && values[i] <= guess.last)) continue;
    const int place = guess.place(values[i]);
    if ((place & fraction) >= guess.doubt) continue;
    const int low = std::max(place - guess.doubt, 0) >> guess.shift;
    const int high = std::min(place >> guess.shift, guess.bins - 1);
    const T* above = std::upper_bound(firsts + low + 1, firsts + high + 1, values[i]);
    bins[i] = static_cast<int>(above - firsts) - 1;
  }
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

template <class T>
constexpr Simd<T> kLoopsOf{sum<T>, bounds<T>, find_bins<T>};

const SimdLoops* loops() {
  static constexpr SimdLoops kLoops{kLoopsOf<std::int32_t>, kLoopsOf<std::int64_t>, kLoopsOf<float>,
                                    kLoopsOf<double>, outer_row};
  return &kLoops;
}

}  // namespace
}  // namespace nearkin::ops::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace nearkin::ops {

// Highway's own dispatch is in its shared library, which does not load on older systems.
const SimdLoops& simd_loops() {
#if HWY_TARGETS & HWY_AVX3
  if (__builtin_cpu_supports("x86-64-v4")) return *N_AVX3::loops();
#endif
#if HWY_TARGETS & HWY_AVX2
  if (__builtin_cpu_supports("x86-64-v3")) return *N_AVX2::loops();
#endif
  return *HWY_STATIC_DISPATCH(loops)();
}

}  // namespace nearkin::ops
#endif
