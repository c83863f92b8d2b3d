// The operations on CUDA and OpenCL. Kernels reduce one piece of an array to a result per group,
// and the host puts those together in 64-bit positions.

#include <bit>
#include <limits>

#include "ops/engine.hpp"
#include "ops/workspace.hpp"
#include "platform/numbers.hpp"

namespace nearkin::ops {
namespace {

using device::Buffer;
using Slot = Workspace::Slot;

// Enough to fill a device in whole waves, whether 3, 4 or 6 groups fit a compute unit.
constexpr std::int64_t kGroupsPerUnit = 12;

// Groups that each get at least 16 values per thread.
std::int64_t groups_for(const Kernels& kernels, const Piece& piece) {
  return std::min(kGroupsPerUnit * kernels.compute_units(),
                  ceil_div<std::int64_t>(piece.count, 16L * kernels.group_size()));
}

template <class T>
bool is_on_host(const ArrayView<T>& array) {
  return array.location.memory == Memory::host;
}

template <class T>
class DeviceEngine final : public Engine<T> {
 public:
  using Input = ArrayView<const T>;
  using Sum = SumOf<T>;

  explicit DeviceEngine(Workspace& workspace) : workspace_(workspace), queue_(workspace.queue()) {}

  Total<T> sum(Input values) override {
    const Kernels& kernels = workspace_.kernels(kType, Operation::sum);
    Total<T> total = 0;
    for_each_piece(values, [&](const Piece& piece) {
      const std::int64_t groups = groups_for(kernels, piece);
      const std::int64_t count = std::is_same_v<T, std::int64_t> ? 2 * groups : groups;
      const Buffer& results = workspace_.scratch(Slot::results, count * sizeof(Sum));
      kernels.launch(queue_, "sum_groups", groups,
                     {piece.buffer, piece.offset, piece.count, results});
      const Array<Sum> partials = workspace_.read<Sum>(results, count);
      for (std::int64_t i = 0; i < groups; ++i) total += partials[i];
      for (std::int64_t i = groups; i < count; ++i) total += Total<T>(partials[i]) * (1L << 32);
    });
    return total;
  }

  Extremes<T> minmax(Input values) override {
    struct Found {
      T low, high;
      std::uint32_t low_at, high_at;
    };
    const Kernels& kernels = workspace_.kernels(kType, Operation::minmax);
    std::optional<Extremes<T>> best;
    for_each_piece(values, [&](const Piece& piece) {
      const std::int64_t groups = groups_for(kernels, piece);
      const Buffer& results = workspace_.scratch(Slot::results, groups * sizeof(Found));
      kernels.launch(queue_, "minmax_groups", groups,
                     {piece.buffer, piece.offset, piece.count, results});
      for (const Found& found : workspace_.read<Found>(results, groups)) {
        const Extremes<T> part{found.low, found.high, piece.start + found.low_at,
                               piece.start + found.high_at};
        merge(best ? *best : best.emplace(part), part);
      }
    });
    return best.value_or(Extremes<T>{});
  }

  void count(Input values, const Binning<T>& binning, std::span<std::int64_t> counts) override {
    const Kernels& kernels = workspace_.kernels(kType, Operation::histogram);
    const std::size_t bins = binning.firsts.size();
    const Buffer& firsts = workspace_.scratch(Slot::table, bins * sizeof(T));
    // Without doubt, no value is looked up.
    if (binning.guess.doubt > 0) queue_.write(firsts, binning.firsts.data(), bins * sizeof(T));
    const auto copies = std::bit_floor(std::min<std::uint32_t>(32, kGroupCounters / (bins + 1)));
    for_each_piece(values, [&](const Piece& piece) {
      const Buffer& results = zeroed_counters(bins);
      const std::int64_t groups = groups_for(kernels, piece);
      if (copies > 0) {
        kernels.launch(
            queue_, "count_in_groups", groups,
            {piece.buffer, piece.offset, piece.count, binning.guess, firsts, copies, results});
      } else {
        kernels.launch(queue_, "count_directly", groups,
                       {piece.buffer, piece.offset, piece.count, binning.guess, firsts, results});
      }
      const auto found = workspace_.read<std::uint32_t>(results, bins);
      for (std::size_t bin = 0; bin < bins; ++bin) counts[bin] += found[bin];
    });
  }

  bool scan(Input values, ArrayView<Sum> sums, Scan kind) override {
    const Kernels& kernels = workspace_.kernels(kType, Operation::scan);
    const std::int64_t step = Workspace::piece_size(is_on_host(values) || is_on_host(sums));
    const bool exclusive = kind == Scan::exclusive;
    const auto scratch = [&](std::size_t bytes) { return workspace_.scratch(Slot::table, bytes); };
    Sum carry = 0;
    for (std::int64_t start = 0; start < values.size; start += step) {
      const std::int64_t count = std::min(step, values.size - start);
      const Piece input = workspace_.load(values, start, count);
      const Piece output = workspace_.reach(sums, start, count, Slot::output);
      const ScanJob job{input, output, carry, exclusive, scratch};
      if (!kernels.scan_in_one_pass(queue_, job) && !scan_in_two_passes(kernels, job)) return false;
      workspace_.store(output, sums);
      if (start + count == values.size) break;
      const Buffer& results = workspace_.scratch(Slot::results, 2 * sizeof(Sum));
      kernels.launch(queue_, "scan_last", 1,
                     {input.buffer, input.offset + count - 1, output.buffer,
                      output.offset + count - 1, results});
      const Array<Sum> last = workspace_.read<Sum>(results, 2);
      carry = last[0];
      if (exclusive && add_overflows(carry, last[1])) return false;
    }
    return true;
  }

  std::vector<Ranked<T>> candidates(Input values, std::int64_t k, Select select) override {
    struct Gathered {
      T value;
      std::uint32_t position;
    };
    const Kernels& kernels = workspace_.kernels(kType, Operation::topk);
    const Bits flip = flip_for<T>(select);
    std::vector<Ranked<T>> best;
    for_each_piece(values, [&](const Piece& piece) {
      const auto [window, count] = narrow(kernels, piece, k, flip);
      const Buffer& gathered = workspace_.scratch(Slot::output, count * sizeof(Gathered));
      kernels.launch(
          queue_, "gather_best", groups_for(kernels, piece),
          {piece.buffer, piece.offset, piece.count, flip, window, zeroed_counters(1), gathered});
      for (const Gathered& entry : workspace_.read<Gathered>(gathered, count)) {
        best.push_back({rank_key(entry.value, flip), entry.value, piece.start + entry.position});
      }
      keep_best(best, k);
    });
    return best;
  }

  std::span<const T> on_host(Input values) override {
    if (is_on_host(values)) return {values.data, values.data + values.size};
    host_copy_ = workspace_.read<T>(
        Workspace::borrow({values.data, values.size * sizeof(T), values.location}), values.size);
    return host_copy_;
  }

  void start_outer(std::span<const double> vector, double divisor,
                   ArrayView<double> matrix) override {
    const Kernels& kernels = workspace_.kernels(Scalar::float64, Operation::outer);
    const std::int64_t size = std::ssize(vector);
    const Piece input = workspace_.load<double>(vector, 0, size);
    const auto groups_per_row = ceil_div(input.count, kOuterItems * kernels.group_size());
    const std::int64_t step = ceil_div(Workspace::piece_size(is_on_host(matrix)), size);
    for (std::int64_t row = 0; row < size; row += step) {
      const std::int64_t rows = std::min(step, size - row);
      const Piece output = workspace_.reach(matrix, row * size, rows * size, Slot::output);
      kernels.launch(queue_, "outer_rows", rows * groups_per_row,
                     {input.buffer, input.count, static_cast<std::uint32_t>(row), groups_per_row,
                      divisor, output.buffer, output.offset});
      workspace_.store(output, matrix);
    }
  }

  void finish() override { queue_.finish(); }

 private:
  using Bits = BitsOf<T>;
  static constexpr Scalar kType = scalar_of<T>();

  // Inclusive bounds on the key and, once that is settled, on the position. Both ranges are a power
  // of two long.
  struct Window {
    Bits low_key, high_key;
    std::uint32_t first, last;
  };

  template <class Body>
  void for_each_piece(Input values, const Body& body) {
    const std::int64_t step = Workspace::piece_size(is_on_host(values));
    for (std::int64_t start = 0; start < values.size; start += step) {
      body(workspace_.load(values, start, std::min(step, values.size - start)));
    }
  }

  const Buffer& zeroed_counters(std::size_t count) {
    const Buffer& counters = workspace_.scratch(Slot::results, count * sizeof(std::uint32_t));
    queue_.fill(counters, count * sizeof(std::uint32_t), 0);
    return counters;
  }

  // False on overflow.
  bool scan_in_two_passes(const Kernels& kernels, const ScanJob& job) {
    const Piece& input = job.values;
    const std::uint32_t span = round_up(ceil_div(input.count, groups_for(kernels, input)),
                                        kScanItems * kernels.group_size());
    const std::uint32_t groups = ceil_div(input.count, span);
    const Buffer totals = job.scratch(groups * sizeof(Sum));
    const Buffer& overflowed = zeroed_counters(1);
    kernels.launch(queue_, "scan_totals", groups,
                   {input.buffer, input.offset, input.count, span, totals});
    kernels.launch(queue_, "scan_spans", groups,
                   {input.buffer, input.offset, input.count, span, totals, job.carry,
                    std::uint32_t{job.exclusive}, job.sums.buffer, job.sums.offset, overflowed});
    return workspace_.read<std::uint32_t>(overflowed, 1)[0] == 0;
  }

  // A window that holds the k-th best value, and how many values are in it or better.
  std::pair<Window, std::int64_t> narrow(const Kernels& kernels, const Piece& piece, std::int64_t k,
                                         Bits flip) {
    // Another pass costs more than the host takes to drop this many.
    constexpr std::int64_t kSurplus = 8192;
    constexpr int kDigitBits = std::countr_zero(unsigned{kDigits});
    Window window{0, std::numeric_limits<Bits>::max(), 0, std::bit_ceil(piece.count) - 1};
    std::int64_t better = 0;
    std::int64_t inside = piece.count;
    while (better + inside > k + kSurplus) {
      const bool by_key = window.low_key < window.high_key;
      const Bits range = by_key ? window.high_key - window.low_key : window.last - window.first;
      const int shift = std::max(static_cast<int>(std::bit_width(range)) - kDigitBits, 0);
      const Buffer& results = zeroed_counters(kDigits);
      kernels.launch(queue_, "count_digits", groups_for(kernels, piece),
                     {piece.buffer, piece.offset, piece.count, flip, window, shift, results});
      const auto counts = workspace_.read<std::uint32_t>(results, kDigits);
      Bits digit = range >> shift;
      while (digit > 0 && better + counts[digit] < k) better += counts[digit--];
      inside = counts[digit];
      const Bits rest = (Bits{1} << shift) - 1;
      if (by_key) {
        window.low_key += digit << shift;
        window.high_key = window.low_key + rest;
      } else {
        window.last -= digit << shift;
        window.first = window.last - rest;
      }
    }
    return {window, better + inside};
  }

  Workspace& workspace_;
  device::Queue& queue_;
  Array<T> host_copy_;
};

}  // namespace

template <class T>
std::unique_ptr<Engine<T>> make_device_engine(Workspace& workspace) {
  return std::make_unique<DeviceEngine<T>>(workspace);
}

template std::unique_ptr<Engine<std::int32_t>> make_device_engine(Workspace&);
template std::unique_ptr<Engine<std::int64_t>> make_device_engine(Workspace&);
template std::unique_ptr<Engine<float>> make_device_engine(Workspace&);
template std::unique_ptr<Engine<double>> make_device_engine(Workspace&);

}  // namespace nearkin::ops
