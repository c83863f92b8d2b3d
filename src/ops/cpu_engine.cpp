// The operations on the CPU. Arrays are cut at fixed places, so that a float sum does not depend on
// the number of threads.

#include <array>
#include <atomic>
#include <mutex>

#include "ops/simd.hpp"
#include "platform/numbers.hpp"
#include "platform/parallel.hpp"

namespace nearkin::ops {
namespace {

// A thread's task. Its running sums fill one huge page.
constexpr std::int64_t kChunk = 1 << 18;
// `minmax` notes which block holds an extreme, and looks inside that one alone.
constexpr std::int64_t kBlock = 2048;
// Values that take a slow path together if one of them needs it.
constexpr std::int64_t kStretch = 256;

template <class T>
std::span<const T> slice(ArrayView<const T> values, std::int64_t begin, std::int64_t end) {
  return {values.data + begin, values.data + std::min(end, values.size)};
}

// The length of one share per thread, for work that keeps a large state of `state_size` entries.
std::int64_t share_of(std::int64_t count, std::int64_t state_size) {
  return std::max({ceil_div(count, current_threads()), kChunk, state_size});
}

// Running sums of `values` from `carry`. False on overflow.
template <class T>
bool scan_from(SumOf<T> carry, std::span<const T> values, SumOf<T>* sums) {
  std::size_t i = 0;
  if constexpr (std::is_floating_point_v<T>) {
    // Only one addition in four waits for the one before.
    for (; i + 4 <= values.size(); i += 4) {
      const double one = values[i];
      const double two = one + values[i + 1];
      const double three = two + values[i + 2];
      const double four = three + values[i + 3];
      sums[i] = carry + one;
      sums[i + 1] = carry + two;
      sums[i + 2] = carry + three;
      sums[i + 3] = carry += four;
    }
  }
  for (; i < values.size(); ++i) {
    if (add_overflows(carry, values[i])) return false;
    sums[i] = carry;
  }
  return true;
}

// One thread's counts. Neighbours go to different copies of a small table, so that equal ones do
// not wait in line.
class Tally {
 public:
  explicit Tally(std::size_t bins)
      : slots_(bins + 1),
        stride_(bins <= 1024 ? slots_ : 0),
        table_(slots_ + (kCopies - 1) * stride_) {}

  void add(std::span<const int> bins) {
    std::size_t i = 0;
    for (; i + kCopies <= bins.size(); i += kCopies) {
      for (std::size_t copy = 0; copy < kCopies; ++copy) ++table_[copy * stride_ + bins[i + copy]];
    }
    for (; i < bins.size(); ++i) ++table_[bins[i]];
  }

  // The last slot, of the values outside, is dropped.
  void add_to(std::span<std::int64_t> counts) const {
    for (std::size_t start = 0; start < table_.size(); start += slots_) {
      for (std::size_t bin = 0; bin + 1 < slots_; ++bin) counts[bin] += table_[start + bin];
    }
  }

 private:
  static constexpr std::size_t kCopies = 4;
  std::size_t slots_;
  std::size_t stride_;
  std::vector<std::uint32_t> table_;
};

template <class T>
class CpuEngine final : public Engine<T> {
 public:
  using Input = ArrayView<const T>;
  using Sum = SumOf<T>;

  Total<T> sum(Input values) override {
    Total<T> total = 0;
    for (const Total<T> partial : chunk_totals(values)) total += partial;
    return total;
  }

  Extremes<T> minmax(Input values) override {
    // Until the end, positions are those of blocks.
    std::vector<Extremes<T>> partials(ceil_div(values.size, kChunk));
    parallel_for(values.size, kChunk, [&](std::int64_t begin, std::int64_t end) {
      Extremes<T> best{values.data[begin], values.data[begin], begin, begin};
      for (std::int64_t start = begin; start < end; start += kBlock) {
        Bounds<T> block = simd_.bounds(slice(values, start, start + kBlock));
        if (block.has_nan) block.low = block.high = std::numeric_limits<T>::quiet_NaN();
        merge(best, {block.low, block.high, start, start});
      }
      partials[begin / kChunk] = best;
    });
    Extremes<T> best = partials[0];
    for (const Extremes<T>& partial : partials) merge(best, partial);
    while (values.data[best.argmin] != best.min && !is_nan(values.data[best.argmin])) ++best.argmin;
    while (values.data[best.argmax] != best.max && !is_nan(values.data[best.argmax])) ++best.argmax;
    return {values.data[best.argmin], values.data[best.argmax], best.argmin, best.argmax};
  }

  void count(Input values, const Binning<T>& binning, std::span<std::int64_t> counts) override {
    const int bins = binning.guess.bins;
    std::mutex mutex;
    const std::int64_t share = std::min<std::int64_t>(share_of(values.size, bins), 1 << 30);
    parallel_for(values.size, share, [&](std::int64_t begin, std::int64_t end) {
      Tally tally(bins);
      std::array<int, kStretch> found{};
      for (std::int64_t start = begin; start < end; start += kStretch) {
        const std::span<const T> stretch = slice(values, start, std::min(start + kStretch, end));
        simd_.find_bins(stretch, binning, found.data());
        tally.add(std::span(found).first(stretch.size()));
      }
      const std::scoped_lock lock(mutex);
      tally.add_to(counts);
    });
  }

  bool scan(Input values, ArrayView<Sum> sums, Scan kind) override {
    if (kind == Scan::exclusive) {
      *sums.data++ = 0;
      --values.size;
    }
    // A round's values are still in the cache when they are read for the second time.
    const std::int64_t round_size = kChunk * 2 * current_threads();
    std::atomic<bool> fits = true;
    Total<T> carry = 0;
    for (std::int64_t start = 0; start < values.size && fits; start += round_size) {
      const Input round = slice(values, start, start + round_size);
      std::vector<Total<T>> carries = chunk_totals(round);
      for (Total<T>& total : carries) carry += std::exchange(total, carry);
      // A carry that does not fit is the last sum of the chunk before, which then fails.
      parallel_for(round.size, kChunk, [&](std::int64_t begin, std::int64_t end) {
        if (!scan_from(static_cast<Sum>(carries[begin / kChunk]), slice(round, begin, end),
                       sums.data + start + begin)) {
          fits = false;
        }
      });
    }
    return fits;
  }

  std::vector<Ranked<T>> candidates(Input values, std::int64_t k, Select select) override {
    std::vector<Ranked<T>> all;
    std::mutex mutex;
    parallel_for(values.size, share_of(values.size, k), [&](std::int64_t begin, std::int64_t end) {
      const std::vector<Ranked<T>> best =
          best_of({values.data, end}, begin, k, flip_for<T>(select));
      const std::scoped_lock lock(mutex);
      all.insert(all.end(), best.begin(), best.end());
    });
    return all;
  }

  std::span<const T> on_host(Input values) override { return slice(values, 0, values.size); }

  void start_outer(std::span<const double> vector, double divisor,
                   ArrayView<double> matrix) override {
    const std::int64_t size = std::ssize(vector);
    const auto outer_row = simd_loops().outer_row;
    parallel_each(size, ceil_div(kChunk, size), [&](std::int64_t row) {
      outer_row(vector, vector[row], divisor, matrix.data + row * size);
    });
  }

  void finish() override {}

 private:
  std::vector<Total<T>> chunk_totals(Input values) const {
    std::vector<Total<T>> totals(ceil_div(values.size, kChunk));
    parallel_for(values.size, kChunk, [&](std::int64_t begin, std::int64_t end) {
      totals[begin / kChunk] = simd_.sum(slice(values, begin, end));
    });
    return totals;
  }

  // The best k from `begin` on. A later value must beat the k-th best so far, and most stretches
  // are passed over by their extremes alone.
  std::vector<Ranked<T>> best_of(Input values, std::int64_t begin, std::int64_t k,
                                 BitsOf<T> flip) const {
    std::vector<Ranked<T>> best;
    best.reserve(std::min(values.size - begin, 2 * k + 2 * kStretch));
    std::optional<BitsOf<T>> bar;
    for (std::int64_t start = begin; start < values.size; start += kStretch) {
      const std::span<const T> stretch = slice(values, start, start + kStretch);
      const Bounds<T> bounds = simd_.bounds(stretch);
      if (!bounds.has_nan && rank_key(flip != 0 ? bounds.low : bounds.high, flip) <= bar) continue;
      for (std::int64_t i = 0; i < std::ssize(stretch); ++i) {
        const BitsOf<T> key = rank_key(stretch[i], flip);
        if (key > bar) best.push_back({key, stretch[i], start + i});
      }
      if (std::ssize(best) >= 2 * k + kStretch) {
        keep_best(best, k);
        bar = best.back().key;
      }
    }
    keep_best(best, k);
    return best;
  }

  const Simd<T>& simd_ = simd_loops();
};

}  // namespace

template <class T>
std::unique_ptr<Engine<T>> make_cpu_engine() {
  return std::make_unique<CpuEngine<T>>();
}

template std::unique_ptr<Engine<std::int32_t>> make_cpu_engine();
template std::unique_ptr<Engine<std::int64_t>> make_cpu_engine();
template std::unique_ptr<Engine<float>> make_cpu_engine();
template std::unique_ptr<Engine<double>> make_cpu_engine();

}  // namespace nearkin::ops
