// Checks the arguments, picks the engine and shapes the results, once for all back ends.

#include "nearkin/ops.hpp"

#include <fmt/format.h>

#include <numeric>

#include "ops/engine.hpp"
#include "ops/outer.hpp"
#include "ops/workspace.hpp"
#include "platform/host.hpp"
#include "platform/parallel.hpp"
#include "platform/parallel_sort.hpp"
#include "platform/stopwatch.hpp"

namespace nearkin::ops {
namespace {

template <class T>
Extent extent_of(const ArrayView<T>& view) {
  if (view.size < 0) throw UsageError("an array's size cannot be negative");
  if (view.size > 0 && view.data == nullptr) throw UsageError("an array's address is null");
  if (view.location.memory != Memory::opencl &&
      reinterpret_cast<std::uintptr_t>(view.data) % sizeof(T) != 0) {
    throw UsageError("an array's address is not a multiple of the size of its values");
  }
  return {view.data, view.size * sizeof(T), view.location};
}

bool overlap(const Extent& a, const Extent& b) {
  if (a.bytes == 0 || b.bytes == 0 || a.location.memory != b.location.memory) return false;
  if (a.location.memory == Memory::opencl) return a.address == b.address;
  const auto a_start = reinterpret_cast<std::uintptr_t>(a.address);
  const auto b_start = reinterpret_cast<std::uintptr_t>(b.address);
  return a_start < b_start + b.bytes && b_start < a_start + a.bytes;
}

// Calls `work` with the engine that the options and the places of the arrays call for.
template <class T>
void run(ArrayView<const T> values, const Extent& output, const Options& options,
         const std::function<void(Engine<T>&)>& work) {
  const Extent input = extent_of(values);
  if (overlap(input, output)) throw UsageError("the output overlaps the input");
  with_threads(options.threads, [&] {
    const Stopwatch clock;
    const std::unique_ptr<Workspace> workspace = open_workspace(input, output, options);
    const auto engine = workspace ? make_device_engine<T>(*workspace) : make_cpu_engine<T>();
    work(*engine);
    engine->finish();
    if (options.stats == nullptr) return;
    Stats& stats = *options.stats;
    stats = workspace ? workspace->stats() : Stats{};
    if (!workspace) stats.device = processor_name();
    stats.compute_seconds = clock.seconds() - stats.startup_seconds;
  });
}

void require_values(std::int64_t size, const char* operation) {
  if (size == 0) throw Error(fmt::format("{} needs at least one value", operation));
}

void require_output_size(std::int64_t size, std::int64_t needed) {
  if (size == needed) return;
  throw UsageError(fmt::format("the output has {} entries, but the result has {}", size, needed));
}

template <class T>
void check_bins(const Bins& bins) {
  if (bins.count && (*bins.count < 1 || *bins.count > kMaxBins)) {
    throw UsageError(fmt::format("a histogram has 1 to {} bins, not {}", kMaxBins, *bins.count));
  }
  if (bins.range) {
    const auto [low, high] = *bins.range;
    if (!std::isfinite(low) || !std::isfinite(high) || low > high) {
      throw UsageError(
          fmt::format("a histogram's range must be finite and rise, unlike {} to {}", low, high));
    }
  } else if (!bins.count && !std::is_integral_v<T>) {
    throw UsageError("only integers are counted one by one; give a number of bins");
  }
}

template <class T>
Array<double> integer_edges(const Extremes<T>& bounds) {
  if (bounds.min < 0 || bounds.max >= kMaxBins) {
    const bool is_negative = bounds.min < 0;
    throw Error(fmt::format(
        "position {} holds {}, but only 0 to {} are counted one by one; give a number of bins",
        is_negative ? bounds.argmin : bounds.argmax, is_negative ? bounds.min : bounds.max,
        kMaxBins - 1));
  }
  Array<double> edges(static_cast<std::size_t>(bounds.max) + 2);
  std::iota(edges.begin(), edges.end(), 0.0);
  return edges;
}

template <class T>
Array<double> choose_edges(Engine<T>& engine, ArrayView<const T> values, const Bins& bins) {
  constexpr std::int64_t kDefaultBins = 10;
  const std::int64_t count = bins.count.value_or(kDefaultBins);
  if (bins.range) return even_edges<T>(bins.range->first, bins.range->second, count);
  if (values.size == 0) return bins.count ? even_edges<T>(0.0, 1.0, count) : Array<double>{0.0};
  const Extremes<T> bounds = engine.minmax(values);
  if constexpr (std::is_integral_v<T>) {
    if (!bins.count) return integer_edges(bounds);
    return even_edges<T>(static_cast<double>(bounds.min), static_cast<double>(bounds.max), count);
  } else {
    if (std::isfinite(bounds.min) && std::isfinite(bounds.max)) {
      return even_edges<T>(bounds.min, bounds.max, count);
    }
    const bool is_low = !std::isfinite(bounds.min);
    throw Error(fmt::format("position {} holds {}, so the histogram needs to be given a range",
                            is_low ? bounds.argmin : bounds.argmax,
                            is_low ? bounds.min : bounds.max));
  }
}

}  // namespace

template <class T>
SumOf<T> detail::Typed<T>::sum(Input values, const Options& options) {
  Total<T> total = 0;
  run<T>(values, {}, options, [&](Engine<T>& engine) {
    if (values.size > 0) total = engine.sum(values);
  });
  const auto narrowed = static_cast<SumOf<T>>(total);
  if (std::is_integral_v<T> && narrowed != total) {
    throw Error(fmt::format("the sum, {}, overflows a 64-bit integer", total));
  }
  return narrowed;
}

template <class T>
Extremes<T> detail::Typed<T>::minmax(Input values, const Options& options) {
  require_values(values.size, "minmax");
  Extremes<T> found;
  run<T>(values, {}, options, [&](Engine<T>& engine) { found = engine.minmax(values); });
  return found;
}

template <class T>
Histogram detail::Typed<T>::histogram(Input values, const Bins& bins, const Options& options) {
  check_bins<T>(bins);
  Histogram result;
  run<T>(values, {}, options, [&](Engine<T>& engine) {
    result.edges = choose_edges(engine, values, bins);
    result.counts.assign(result.edges.size() - 1, 0);
    if (values.size == 0) return;
    if (const auto binning = make_binning<T>(result.edges, bins.count || bins.range)) {
      engine.count(values, *binning, result.counts);
    }
  });
  return result;
}

template <class T>
void detail::Typed<T>::scan(Input values, ArrayView<SumOf<T>> sums, Scan kind,
                            const Options& options) {
  run<T>(values, extent_of(sums), options, [&](Engine<T>& engine) {
    require_output_size(sums.size, values.size);
    if (values.size > 0 && !engine.scan(values, sums, kind)) {
      throw Error("a running sum overflows a 64-bit integer");
    }
  });
}

template <class T>
Top<T> detail::Typed<T>::topk(Input values, std::int64_t k, Select select, const Options& options) {
  if (k < 0) throw UsageError("k cannot be negative");
  Top<T> top;
  run<T>(values, {}, options, [&](Engine<T>& engine) {
    if (k > values.size) {
      throw Error(fmt::format("k is {}, but there are only {} values", k, values.size));
    }
    if (k == 0) return;
    std::vector<Ranked<T>> best = engine.candidates(values, k, select);
    keep_best(best, k);
    parallel_sort(best);
    top.values.resize(k);
    top.indices.resize(k);
    std::ranges::transform(best, top.values.begin(), &Ranked<T>::value);
    std::ranges::transform(best, top.indices.begin(), &Ranked<T>::position);
  });
  return top;
}

template <class T>
Outer detail::Typed<T>::outer(Input values, const ArrayView<double>* matrix, Scale scale,
                              const Options& options) {
  require_values(values.size, "outer");
  std::int64_t entries = 0;
  if (__builtin_mul_overflow(values.size, values.size, &entries)) {
    throw Error(fmt::format("positions in the outer product of {} values overflow a 64-bit integer",
                            values.size));
  }
  if (matrix != nullptr) require_output_size(matrix->size, entries);
  Outer result;
  run<T>(
      values, matrix != nullptr ? extent_of(*matrix) : Extent{}, options, [&](Engine<T>& engine) {
        const std::span<const T> vector = engine.on_host(values);
        const Extremes<T> bounds = make_cpu_engine<T>()->minmax(vector);
        const double norm = euclidean_norm(vector, bounds);
        const double divisor = scale == Scale::divide_by_norm ? norm : 1;
        if (divisor == 0) throw Error("every value is 0, so there is no norm to divide by");
        if (matrix != nullptr) {
          engine.start_outer(std::vector<double>(vector.begin(), vector.end()), divisor, *matrix);
        }
        result = {outer_extremes(vector, bounds, divisor), norm};
      });
  return result;
}

template struct detail::Typed<std::int32_t>;
template struct detail::Typed<std::int64_t>;
template struct detail::Typed<float>;
template struct detail::Typed<double>;

}  // namespace nearkin::ops
