#include <gmock/gmock.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <numeric>
#include <thread>

#include "backends/opencl/probe.hpp"
#include "backends/opencl/program.hpp"

namespace nearkin::opencl {
namespace {

namespace fs = std::filesystem;
using testing::Each;
using testing::HasSubstr;
using testing::ThrowsMessage;

constexpr const char* kSource =
    "kernel void add(global int* values, global int* absent, int amount) {"
    "  if (!absent) values[get_global_id(0)] += FACTOR * amount; }";

class OpenclRuntime : public testing::Test {
 protected:
  void SetUp() override {
    if (probe().devices.empty()) GTEST_SKIP() << probe().reason;
  }
};

TEST_F(OpenclRuntime, TransfersSpanSeveralChunks) {
  std::vector<int> sent(device::Queue::kStagingBytes / 2 + 3);
  std::iota(sent.begin(), sent.end(), 0);
  std::vector<int> received(sent.size());
  const auto buffer = open(0).allocate(sent.size() * sizeof(int));
  const auto queue = open(0).borrow_queue();
  queue->write(buffer, sent.data(), buffer.bytes);
  queue->read(buffer, received.data(), buffer.bytes);
  EXPECT_TRUE(sent == received);
}

TEST_F(OpenclRuntime, ThreadsLaunchOneKernelWithTheirOwnArguments) {
  const auto work = [](int amount) {
    std::vector<int> values(64);
    const auto buffer = open(0).allocate(values.size() * sizeof(int));
    const auto queue = open(0).borrow_queue();
    use_program(*queue, build(open(0), {kSource}, "-DFACTOR=2"));
    queue->fill(buffer, buffer.bytes, 7);
    for (int i = 0; i < 50; ++i) queue->launch("add", {4, 16}, {buffer, device::Buffer{}, amount});
    queue->read(buffer, values.data(), buffer.bytes);
    EXPECT_THAT(values, Each(7 + 100 * amount));
  };
  const std::jthread other(work, 1);
  work(2);
}

TEST_F(OpenclRuntime, AFailedBuildShowsItsLog) {
  EXPECT_THAT([] { build(open(0), {"kernel void broken() { no_such_name = 1; }"}); },
              ThrowsMessage<Error>(HasSubstr("no_such_name")));
}

TEST_F(OpenclRuntime, TooLargeABufferIsOutOfMemory) {
  device::Device& device = open(0);
  const std::size_t before = device.free_bytes();
  EXPECT_THROW(device.allocate(device.info().max_allocation_bytes + 1), OutOfMemory);
  const auto buffer = device.allocate(1000);
  EXPECT_EQ(device.free_bytes(), before - 1000);
}

TEST_F(OpenclRuntime, AMissingDeviceIsAnError) {
  EXPECT_THAT([] { open(99); }, ThrowsMessage<Error>(HasSubstr("no OpenCL device 99")));
}

TEST_F(OpenclRuntime, TheCacheIsReusedAndRepaired) {
  std::string home = testing::TempDir() + "nearkin-XXXXXX";
  ASSERT_NE(mkdtemp(home.data()), nullptr);
  setenv("XDG_CACHE_HOME", home.c_str(), 1);
  cl_device_id id = usable_devices()[0].id;
  const auto context = create("testing", api().CreateContext, nullptr, 1, &id, nullptr, nullptr);
  const auto compile = [&] {
    EXPECT_GE(max_group_size(Program(context.get(), id, kSource, "-DFACTOR=2"), "add"), 1);
  };
  compile();
  const fs::path entry = *fs::directory_iterator(home + "/nearkin/opencl");
  const auto written = fs::last_write_time(entry) - std::chrono::hours(1);
  fs::last_write_time(entry, written);
  compile();
  EXPECT_EQ(fs::last_write_time(entry), written);
  fs::resize_file(entry, 100);
  compile();
  EXPECT_GT(fs::file_size(entry), 100);
  unsetenv("XDG_CACHE_HOME");
  fs::remove_all(home);
}

}  // namespace
}  // namespace nearkin::opencl
