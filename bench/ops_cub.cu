#include <cub/device/device_histogram.cuh>
#include <cub/device/device_reduce.cuh>
#include <cub/device/device_scan.cuh>

#include "backends/cuda/stream.hpp"
#include "ops_cub.hpp"

namespace {

using nearkin::cuda::check;

struct Memory {
  std::size_t scratch_bytes = std::size_t{256} << 20;
  void* scratch = nullptr;
  void* on_device = nullptr;
  void* on_host = nullptr;

  Memory() {
    constexpr std::size_t kResultBytes = 1 << 20;
    check(cudaMalloc(&scratch, scratch_bytes), "allocating");
    check(cudaMalloc(&on_device, kResultBytes), "allocating");
    check(cudaMallocHost(&on_host, kResultBytes), "allocating");
  }

  template <class Result>
  const Result* fetch(std::size_t count) const {
    check(cudaMemcpyAsync(on_host, on_device, count * sizeof(Result), cudaMemcpyDefault),
          "copying");
    check(cudaStreamSynchronize(nullptr), "running CUB");
    return static_cast<const Result*>(on_host);
  }
};

Memory& shared_memory() {
  static Memory memory;
  return memory;
}

}  // namespace

template <class T>
auto Cub<T>::sum(Input values) -> Sum {
  Memory& memory = shared_memory();
  check(cub::DeviceReduce::Sum(memory.scratch, memory.scratch_bytes, values.data,
                               static_cast<Sum*>(memory.on_device), static_cast<int>(values.size)),
        "summing");
  return *memory.fetch<Sum>(1);
}

template <class T>
nearkin::ops::Extremes<T> Cub<T>::minmax(Input values) {
  Memory& memory = shared_memory();
  auto* found = static_cast<nearkin::ops::Extremes<T>*>(memory.on_device);
  check(cub::DeviceReduce::ArgMin(memory.scratch, memory.scratch_bytes, values.data, &found->min,
                                  &found->argmin, values.size),
        "finding the minimum");
  check(cub::DeviceReduce::ArgMax(memory.scratch, memory.scratch_bytes, values.data, &found->max,
                                  &found->argmax, values.size),
        "finding the maximum");
  return *memory.fetch<nearkin::ops::Extremes<T>>(1);
}

template <class T>
nearkin::Array<std::int64_t> Cub<T>::histogram(Input values, int bins, T high) {
  Memory& memory = shared_memory();
  // CUB's 32-bit counters are faster than its 64-bit ones, and are enough here.
  check(cub::DeviceHistogram::HistogramEven(memory.scratch, memory.scratch_bytes, values.data,
                                            static_cast<unsigned*>(memory.on_device), bins + 1,
                                            T{0}, high, static_cast<int>(values.size)),
        "counting");
  const unsigned* counts = memory.fetch<unsigned>(bins);
  return {counts, counts + bins};
}

template <class T>
void Cub<T>::scan(Input values, Sum* sums, nearkin::ops::Scan kind) {
  Memory& memory = shared_memory();
  const auto count = static_cast<int>(values.size);
  const cuda::std::plus<> plus;
  check(kind == nearkin::ops::Scan::exclusive
            ? cub::DeviceScan::ExclusiveScan(memory.scratch, memory.scratch_bytes, values.data,
                                             sums, plus, Sum{0}, count)
            : cub::DeviceScan::InclusiveScanInit(memory.scratch, memory.scratch_bytes, values.data,
                                                 sums, plus, Sum{0}, count),
        "scanning");
  check(cudaStreamSynchronize(nullptr), "running CUB");
}

template struct Cub<std::int32_t>;
template struct Cub<float>;

void fill_device(void* memory, std::size_t bytes) {
  check(cudaMemsetAsync(memory, 0x5a, bytes), "filling");
  check(cudaStreamSynchronize(nullptr), "filling");
}
