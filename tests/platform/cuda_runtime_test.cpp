// nearkin as a guest in a program that uses CUDA itself, and on a device without memory pools.

#include <gtest/gtest.h>

#include <numeric>
#include <thread>

#include "backends/cuda/allocator.hpp"
#include "nearkin/nearkin.hpp"

namespace nearkin::cuda {
namespace {

template <std::size_t kDevices>
class WithDevices : public testing::Test {
 protected:
  void SetUp() override {
    if (probe().devices.size() < kDevices) {
      GTEST_SKIP() << "this needs " << kDevices << " CUDA devices. " << probe().reason;
    }
  }

  static int device(std::size_t position) { return probe().devices[position].index; }
};
using CudaRuntime = WithDevices<1>;
using CudaTwoDevices = WithDevices<2>;

// Enters CUDA in each way that a caller can, and checks the thread's context after each.
void expect_context_kept(int device) {
  void* const context = current_context();
  std::vector<float> values(600);
  std::iota(values.begin(), values.end(), 0.0F);
  const ops::Options on_device{.backend = Backend::cuda, .device = device};
  EXPECT_EQ(ops::sum(values, on_device), 599 * 300);
  EXPECT_EQ(current_context(), context) << "after a sum";

  const DenseView rows{.values = {values.data(), Scalar::float32}, .rows = 200, .columns = 3};
  {
    const Index index(Matrix(rows, nullptr), {.backend = Backend::cuda, .device = device});
    EXPECT_EQ(index.search(rows, {.k = 1}).indices[7], 7);
    EXPECT_EQ(current_context(), context) << "after a search";
  }
  EXPECT_EQ(current_context(), context) << "after freeing an index";

  EXPECT_THROW(open(device).allocate(std::size_t{1} << 44), OutOfMemory);
  EXPECT_EQ(current_context(), context) << "after a failure";
}

TEST_F(CudaRuntime, AThreadWithoutAContextIsLeftWithout) {
  std::jthread([] {
    expect_context_kept(device(0));
    EXPECT_EQ(current_context(), nullptr);
  }).join();
}

TEST_F(CudaTwoDevices, TheCallersDeviceStaysCurrent) {
  const DeviceScope callers(device(1));
  expect_context_kept(device(0));
  int current = -1;
  ASSERT_EQ(cudaGetDevice(&current), cudaSuccess);
  EXPECT_EQ(current, device(1));
}

TEST_F(CudaRuntime, MemoryWorksWithoutAPool) {
  const Allocator allocator(device(0), false);
  const auto queue = open(device(0)).borrow_queue();
  // Together these are more than the device has, so each must really be freed.
  for (int round = 0; round < 20; ++round) {
    const device::Buffer buffer = allocator.allocate(open(device(0)).info().memory_bytes / 16);
    int word = -1;
    queue->fill(buffer, sizeof(word), round);
    queue->read(buffer, &word, sizeof(word));
    EXPECT_EQ(word, round);
  }
  EXPECT_THROW(allocator.allocate(std::size_t{1} << 44), OutOfMemory);
}

}  // namespace
}  // namespace nearkin::cuda
