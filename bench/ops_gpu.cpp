// Times the array operations on 2^28 values in a GPU's memory, on CUDA and OpenCL, beside CUB.
// Every answer is first compared with the CPU's. Times are medians of whole calls, by the host's
// clock.

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cstring>
#include <functional>

#include "backends/cuda/runtime.hpp"
#include "backends/opencl/runtime.hpp"
#include "ops_cub.hpp"
#include "platform/parallel.hpp"
#include "platform/stopwatch.hpp"

namespace {

using namespace nearkin;

constexpr std::int64_t kSide = 1 << 14;
constexpr std::int64_t kCount = kSide * kSide;

double median_seconds(const std::function<void()>& work) {
  std::array<double, 21> seconds{};
  for (double& time : seconds) {
    const Stopwatch clock;
    work();
    time = clock.seconds();
  }
  std::ranges::sort(seconds);
  return seconds[seconds.size() / 2];
}

// One back end's copy of the input, and room for its output.
class Side {
 public:
  Side(device::Device& device, Memory memory)
      : queue_(device.borrow_queue()),
        input_(device.allocate(kCount * 4)),
        output_(device.allocate(kCount * 8)),
        location_{.memory = memory} {}

  void upload(const void* values) const {
    queue_->write(input_, values, input_.bytes);
    queue_->finish();
  }

  template <class T>
  ops::ArrayView<const T> input(std::int64_t count = kCount) const {
    return {static_cast<const T*>(input_.handle.get()), count, location_};
  }

  template <class T>
  ops::ArrayView<T> output() const {
    return {static_cast<T*>(output_.handle.get()), kCount, location_};
  }

  // Spoils the output afterwards, so that the next call has to write all of it.
  template <class T>
  bool output_equals(const Array<T>& expected) const {
    std::atomic<bool> equal = true;
    queue_->download(output_, output_.bytes, [&](std::size_t offset, auto chunk) {
      const auto* bytes = reinterpret_cast<const std::byte*>(expected.data()) + offset;
      parallel_for(std::ssize(chunk), 1 << 19, [&](std::int64_t begin, std::int64_t end) {
        if (std::memcmp(chunk.data() + begin, bytes + begin, end - begin) != 0) equal = false;
      });
    });
    queue_->fill(output_, output_.bytes, ~0U);
    queue_->finish();
    return equal;
  }

 private:
  std::shared_ptr<device::Queue> queue_;
  device::Buffer input_;
  device::Buffer output_;
  Location location_;
};

class Contest {
 public:
  Contest() : cuda_(cuda::open(0), Memory::cuda) {
    fmt::print("CUDA: {}\n", cuda::open(0).info().name);
    const BackendInfo found = opencl::probe();
    if (!found.devices.empty() && found.devices[0].is_gpu) {
      fmt::print("OpenCL: {}\n", found.devices[0].name);
      opencl_.emplace(opencl::open(0), Memory::opencl);
    }
    fmt::print("{:<32}{:>9}{:>9}{:>7}{:>7}{:>9}{:>8}\n", "GB/s", "rival", "CUDA", "ratio", "target",
               "OpenCL", "of CUDA");
  }

  template <class T>
  void run() {
    using Sum = ops::SumOf<T>;
    type_ = name_of(scalar_of<T>());
    // Multiples of 2^-12 below 4096, whose sums are exact in any order.
    const Array<T> values = upload<T>([](std::uint64_t i) {
      i = (i + 1) * 0x9e3779b97f4a7c15U;
      i = (i ^ i >> 31) * 0xbf58476d1ce4e5b9U;
      return static_cast<T>(static_cast<double>(i >> 40) / 4096);
    });
    const auto input = cuda_.input<T>();

    const Sum total = ops::sum(values);
    race(
        "sum", 4, 0.95, [&] { return Cub<T>::sum(input) == total; },
        [&](const Side& side) { return ops::sum(side.input<T>()) == total; });

    const auto is_right = [expected = ops::minmax(values)](const ops::Extremes<T>& found) {
      return std::tie(found.min, found.max, found.argmin, found.argmax) ==
             std::tie(expected.min, expected.max, expected.argmin, expected.argmax);
    };
    race(
        "minmax", 4, 1.7, [&] { return is_right(Cub<T>::minmax(input)); },
        [&](const Side& side) { return is_right(ops::minmax(side.input<T>())); });

    const auto top = ops::topk(values, 100).indices;
    race("topk, k = 100", 4, 0, nullptr,
         [&](const Side& side) { return ops::topk(side.input<T>(), 100).indices == top; });

    Array<Sum> sums(kCount);
    for (const ops::Scan kind : {ops::Scan::inclusive, ops::Scan::exclusive}) {
      ops::scan(values, sums, kind);
      race_to_write(
          kind == ops::Scan::inclusive ? "scan" : "scan, exclusive", 12, 0.95, sums,
          [&] { Cub<T>::scan(input, cuda_.output<Sum>().data, kind); },
          [&](const Side& side) { ops::scan(side.input<T>(), side.output<Sum>(), kind); });
    }
    if constexpr (std::is_floating_point_v<T>) race_outer(values, sums);

    race_histograms(values, "");
    race_histograms(upload<T>([](std::uint64_t) { return T{1024}; }), ", equal");
  }

  bool all_right() const { return all_right_; }

 private:
  template <class T, class Make>
  Array<T> upload(const Make& make) {
    Array<T> values(kCount);
    parallel_for(kCount, 1 << 19, [&](std::int64_t begin, std::int64_t end) {
      for (std::int64_t i = begin; i < end; ++i) values[i] = make(i);
    });
    cuda_.upload(values.data());
    if (opencl_) opencl_->upload(values.data());
    return values;
  }

  template <class T>
  void race_histograms(const Array<T>& values, std::string_view note) {
    for (const int count : {64, 4096}) {
      const ops::Bins bins{count, {{0, 4096}}};
      const auto counts = ops::histogram(values, bins).counts;
      const double target = count == 64 ? 1.5 : 4;
      race(
          fmt::format("histogram, {}{}", count, note), 4, note.empty() ? target : 0,
          [&] { return Cub<T>::histogram(cuda_.input<T>(), count, 4096) == counts; },
          [&](const Side& side) { return ops::histogram(side.input<T>(), bins).counts == counts; });
    }
  }

  // The rival is a fill of the same memory.
  void race_outer(const Array<float>& values, Array<double>& matrix) {
    for (const ops::Scale scale : {ops::Scale::none, ops::Scale::divide_by_norm}) {
      ops::outer(std::span(values).first(kSide), matrix, scale);
      race_to_write(
          scale == ops::Scale::none ? "outer" : "outer, over norm", 8, 0.8, matrix,
          [&] { fill_device(cuda_.output<double>().data, kCount * 8); },
          [&](const Side& side) {
            ops::outer(side.input<float>(kSide), side.output<double>(), scale);
          });
    }
  }

  template <class T>
  void race_to_write(const std::string& name, int bytes, double target, const Array<T>& expected,
                     const std::function<void()>& rival,
                     const std::function<void(const Side&)>& ours) {
    const auto check = [&](const Side& side) {
      ours(side);
      expect(side.output_equals(expected), name);
    };
    check(cuda_);
    if (opencl_) check(*opencl_);
    report(name, bytes, target, rival, ours);
  }

  // The functions tell whether their answers are right.
  void race(const std::string& name, int bytes, double target, const std::function<bool()>& rival,
            const std::function<bool(const Side&)>& ours) {
    if (rival) expect(rival(), "CUB's " + name);
    expect(ours(cuda_) && (!opencl_ || ours(*opencl_)), name);
    report(name, bytes, target, rival ? std::function<void()>(rival) : nullptr, ours);
  }

  void expect(bool is_right, const std::string& name) {
    if (!is_right) fmt::print("WRONG ANSWER: {} {}\n", type_, name);
    all_right_ &= is_right;
  }

  // `bytes` are those read and written per value.
  void report(const std::string& name, int bytes, double target, const std::function<void()>& rival,
              const std::function<void(const Side&)>& ours) const {
    const auto rate = [&](const std::function<void()>& work) {
      return 1e-9 * kCount * bytes / median_seconds(work);
    };
    const double of_rival = rival ? rate(rival) : 0;
    const double of_cuda = rate([&] { ours(cuda_); });
    const double of_opencl = opencl_ ? rate([&] { ours(*opencl_); }) : 0;
    const auto cell = [](double value, int digits) {
      return value > 0 ? fmt::format("{:.{}f}", value, digits) : "-";
    };
    const bool missed = of_cuda < target * of_rival || (opencl_ && of_opencl < of_cuda / 2);
    fmt::print("{:<8}{:<24}{:>9}{:>9}{:>7}{:>7}{:>9}{:>8}{}\n", type_, name, cell(of_rival, 0),
               cell(of_cuda, 0), cell(rival ? of_cuda / of_rival : 0, 2), cell(target, 2),
               cell(of_opencl, 0), cell(of_opencl / of_cuda, 2), missed ? "  missed" : "");
    std::fflush(stdout);
  }

  Side cuda_;
  std::optional<Side> opencl_;
  const char* type_ = "";
  bool all_right_ = true;
};

}  // namespace

int main() try {
  Contest contest;
  contest.run<std::int32_t>();
  contest.run<float>();
  return contest.all_right() ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
