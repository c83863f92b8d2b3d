#include "backends/target.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <atomic>
#include <cmath>

#include "backends/cpu/worker.hpp"
#include "backends/gpu/worker.hpp"
#include "backends/registry.hpp"
#include "platform/host.hpp"
#include "platform/parallel.hpp"
#include "platform/stopwatch.hpp"
#include "tuning/constants.hpp"

namespace nearkin {
namespace {

std::atomic<bool> has_started_gpu = false;

std::unique_ptr<gpu::Kernels> make_kernels(const Target& target) {
  return backend_of(*target.device).graph_kernels(*target.device, target.kernel);
}

Target start(Backend backend, int index, const std::string& kernel) {
  Target target;
  target.device = open_device(backend, index);
  target.info = target.device != nullptr ? target.device->info() : cpu::probe().devices[0];
  const std::vector<std::string>& kernels = target.info.kernels;
  target.kernel = kernel.empty() ? kernels.front() : kernel;
  if (std::ranges::find(kernels, target.kernel) == kernels.end()) {
    throw Error(fmt::format("the kernel '{}' cannot run on {}, which has: {}", kernel,
                            target.info.name, fmt::join(kernels, ", ")));
  }
  if (target.device == nullptr) {
    target.capabilities = cpu::capabilities_of(target.kernel);
    return target;
  }
  // This also compiles the kernels.
  target.capabilities = gpu::capabilities_of(*make_kernels(target),
                                             target.info.has_float64 && target.kernel != "hybrid");
  // One queue joins blocks while another loads the next.
  const std::array queues{target.device->borrow_queue(), target.device->borrow_queue()};
  if (target.info.is_gpu) has_started_gpu = true;
  return target;
}

// The first of the device's kernels that starts, of all or of the one named.
std::optional<Target> start_any(const DeviceInfo& info, const std::string& named) {
  for (const std::string& kernel : info.kernels) {
    try {
      if (named.empty() || kernel == named) return start(info.backend, info.index, kernel);
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the next gives the same result.
    }
  }
  return {};
}

Target start_best(const Options& options, double cpu_seconds) {
  const bool asks_for_gpu = options.device != 0 || options.route == Route::folded;
  // A short job gains less than in proportion from more threads.
  const bool is_small = cpu_seconds / std::pow(current_threads(), 0.75) <
                        (has_started_gpu ? tuning::kWarmSeconds : tuning::kStartSeconds);
  const bool suits_cpu =
      options.kernel.empty()
          ? is_small && !asks_for_gpu
          : std::ranges::count(cpu::probe().devices[0].kernels, options.kernel) > 0;
  if (!suits_cpu && options.route != Route::inverted && device::owns_drivers()) {
    for (const DeviceBackend& backend : device_backends()) {
      for (const DeviceInfo& info : backend.probe().devices) {
        if (!info.is_gpu || info.index != options.device) continue;
        if (!asks_for_gpu && options.kernel.empty() &&
            backend.strength(info.index) < current_threads() * cpu::kernels_named("").product_speed)
          continue;
        if (const auto target = start_any(info, options.kernel)) return *target;
      }
    }
  }
  return start(Backend::cpu, options.device, options.kernel);
}

}  // namespace

std::size_t Target::free_bytes() const {
  return device != nullptr ? device->free_bytes() : available_memory();
}

Target choose_target(const Options& options, const Location& location, double cpu_seconds) {
  const Stopwatch stopwatch;
  const bool is_free = options.backend == Backend::automatic;
  Target target;
  if (location.memory == Memory::cuda && (is_free || options.backend == Backend::cuda)) {
    target = start(Backend::cuda, options.device == 0 ? location.device : options.device,
                   options.kernel);
  } else {
    target = is_free ? start_best(options, cpu_seconds)
                     : start(options.backend, options.device, options.kernel);
  }
  target.startup_seconds = stopwatch.seconds();
  return target;
}

Target target_for(const Plan& plan, const Target& target) {
  if (target.capabilities.has_float64 || plan.has_filter()) return target;
  Target cpu = start(Backend::cpu, 0, "");
  cpu.startup_seconds = target.startup_seconds;
  return cpu;
}

std::unique_ptr<Worker> make_worker(const Target& target, const Plan& plan, MemoryMeter& meter) {
  if (target.device == nullptr)
    return cpu::make_worker(plan, cpu::kernels_named(target.kernel), meter);
  const auto make = target.capabilities.has_float64 ? gpu::make_worker : gpu::make_hybrid_worker;
  return make(plan, *target.device, make_kernels(target), meter);
}

void warm_up(const Options& options) noexcept {
  try {
    choose_target(options, {}, INFINITY);
  } catch (...) {  // NOLINT(bugprone-empty-catch): the job meets the same failure, and reports it.
  }
}

}  // namespace nearkin
