#include "every_kernel.hpp"

#include <algorithm>
#include <iomanip>

#include "samples.hpp"

namespace nearkin::test {
namespace {

constexpr std::int64_t kWidestQuantizedSparse = 4096;

TEST(Devices, OfferNoKernelThatTheSuiteLeavesOut) {
  for (const BackendInfo& backend : devices()) {
    EXPECT_NE(backend.devices.empty(), backend.reason.empty()) << name_of(backend.backend);
    for (const DeviceInfo& device : backend.devices) {
      EXPECT_FALSE(device.kernels.empty()) << device.name;
      for (const std::string& name : device.kernels) {
        EXPECT_TRUE(std::ranges::any_of(all_kernels(),
                                        [&](const Kernel& kernel) {
                                          return kernel.backend == backend.backend &&
                                                 kernel.name == name;
                                        }))
            << name << " belongs in all_kernels() and in CMakeLists.txt";
      }
    }
  }
}

TEST(Devices, AlwaysIncludeThePortableCpuKernel) {
  const BackendInfo cpu = probe(Backend::cpu);
  ASSERT_EQ(cpu.devices.size(), 1U);
  EXPECT_EQ(cpu.devices[0].kernels.back(), "portable");
}

}  // namespace

std::ostream& operator<<(std::ostream& out, const Kernel& kernel) {
  return out << name_of(kernel.backend) << '_' << kernel.name;
}

std::ostream& operator<<(std::ostream& out, const Neighbor& neighbor) {
  return out << neighbor.index << " at " << std::setprecision(17) << neighbor.distance;
}

std::vector<Kernel> all_kernels() {
  return {{Backend::cpu, "amx"},     {Backend::cpu, "vnni"},        {Backend::cpu, "avx512"},
          {Backend::cpu, "avx2"},    {Backend::cpu, "sdot"},        {Backend::cpu, "portable"},
          {Backend::cuda, "wgmma"},  {Backend::cuda, "mma"},        {Backend::opencl, "mma"},
          {Backend::opencl, "dot8"}, {Backend::opencl, "portable"}, {Backend::opencl, "hybrid"}};
}

void EveryKernel::SetUp() {
  const BackendInfo backend = probe(GetParam().backend);
  const DeviceInfo* chosen = nullptr;
  for (const DeviceInfo& device : backend.devices) {
    if (std::ranges::count(device.kernels, GetParam().name) == 0) continue;
    if (chosen == nullptr || (device.is_gpu && !chosen->is_gpu)) chosen = &device;
  }
  if (chosen == nullptr) GTEST_SKIP() << "no device has " << GetParam() << ". " << backend.reason;
  device_ = chosen->index;
}

Options EveryKernel::here(Options options) const {
  options.backend = GetParam().backend;
  options.device = device_;
  options.kernel = GetParam().name;
  return options;
}

std::vector<Route> EveryKernel::routes_for(const Job& job) const {
  std::vector<Route> routes{Route::exact};
  const bool sparse = job.corpus.matrix.is_sparse() && !job.options.packed;
  const std::int64_t columns = job.corpus.table.columns;
  if (columns >= 1 && columns <= 8) routes.push_back(Route::boxes);
  if (can_be_quantized(job.options.metric, sparse) &&
      (!sparse || columns <= kWidestQuantizedSparse)) {
    routes.push_back(Route::quantized);
  }
  if (sparse) routes.push_back(on_cpu() ? Route::inverted : Route::folded);
  return routes;
}

std::vector<Options> EveryKernel::variants_of(const Job& job) const {
  std::vector<Route> routes = routes_for(job);
  routes.insert(routes.begin(), Route::automatic);
  std::vector<Options> variants;
  for (const Route route : routes) {
    Options& options = variants.emplace_back(here(job.options));
    options.route = route;
    if (route != Route::folded) options.fold_width = 0;
  }
  return variants;
}

void EveryKernel::expect_right(const Job& job) const {
  SCOPED_TRACE(job.description());
  const Judge judge(job);
  for (const Options& options : variants_of(job)) {
    try {
      const Neighbors found = run(job, options);
      EXPECT_EQ(judge.fault_in(found), "") << describe(job, options);
      EXPECT_EQ(found.k, options.radius ? std::nullopt : std::optional(options.k.value_or(5)));
    } catch (const Error& error) {
      ADD_FAILURE() << describe(job, options) << ": " << error.what();
    }
  }
}

void EveryKernel::expect_lists(const Table& table, const Options& options,
                               const std::vector<List>& lists, Scalar type) const {
  for (const Storage storage : kDenseAndSparse) {
    const Job job{.corpus = store(table, storage, type),
                  .options = options,
                  .groups = {options.groups.begin(), options.groups.end()}};
    for (std::int64_t row = 0; row < std::ssize(lists); ++row) {
      EXPECT_EQ(reference_list(job, row), lists[row]) << job.description() << ", row " << row;
    }
    expect_right(job);
  }
}

std::string describe(const Job& job, const Options& options) {
  std::string text = job.description() + ", route " + name_of(options.route);
  const auto add = [&](const char* name, std::size_t value) {
    if (value != 0) text += std::string(", ") + name + " " + std::to_string(value);
  };
  add("fold_width", options.fold_width);
  add("threads", options.threads);
  add("memory", options.memory);
  add("max_allocation", options.max_allocation);
  return text;
}

testing::AssertionResult mentions(const std::string& message,
                                  std::initializer_list<const char*> parts) {
  for (const char* part : parts) {
    if (message.find(part) == std::string::npos) {
      return testing::AssertionFailure() << '"' << message << "\" lacks \"" << part << '"';
    }
  }
  return testing::AssertionSuccess();
}

}  // namespace nearkin::test
