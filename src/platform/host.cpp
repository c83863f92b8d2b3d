#include "platform/host.hpp"

#include <tbb/info.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <limits>
#include <vector>

namespace nearkin {
namespace {

namespace fs = std::filesystem;

// The rest of the first line that starts with `prefix`, or nothing.
std::string line_after(const fs::path& path, std::string_view prefix) {
  std::ifstream file(path);
  for (std::string line; std::getline(file, line);) {
    if (line.starts_with(prefix)) return line.substr(prefix.size());
  }
  return {};
}

// 0 where the file is missing or says "max".
double number_after(const fs::path& path, std::string_view prefix = "") {
  return std::strtod(line_after(path, prefix).c_str(), nullptr);
}

// This process's control group and its ancestors, any of which may set a limit.
std::vector<fs::path> control_groups() {
  std::vector<fs::path> groups{"/sys/fs/cgroup"};
  for (const fs::path& part : fs::path(line_after("/proc/self/cgroup", "0::")).relative_path()) {
    groups.push_back(groups.back() / part);
  }
  return groups;
}

int count_threads() {
  double cores = tbb::info::default_concurrency();
  const auto limit = [&](double quota, double period) {
    if (quota > 0 && period > 0) cores = std::min(cores, std::ceil(quota / period));
  };
  for (const fs::path& group : control_groups()) {
    double quota = 0;
    double period = 0;
    std::ifstream(group / "cpu.max") >> quota >> period;
    limit(quota, period);
  }
  limit(number_after("/sys/fs/cgroup/cpu/cpu.cfs_quota_us"),
        number_after("/sys/fs/cgroup/cpu/cpu.cfs_period_us"));
  return static_cast<int>(cores);
}

}  // namespace

int available_threads() {
  static const int threads = count_threads();
  return threads;
}

std::size_t available_memory() {
  double bytes = 1024 * number_after("/proc/meminfo", "MemAvailable:");
  if (bytes == 0) bytes = std::numeric_limits<std::ptrdiff_t>::max();
  // Cached files are given up on demand, so only anonymous memory counts as used.
  const auto limit = [&](const fs::path& group, const char* most_file, const char* used_field) {
    const double most = number_after(group / most_file);
    if (most > 0) bytes = std::min(bytes, most - number_after(group / "memory.stat", used_field));
  };
  for (const fs::path& group : control_groups()) limit(group, "memory.max", "anon ");
  limit("/sys/fs/cgroup/memory", "memory.limit_in_bytes", "total_rss ");
  return static_cast<std::size_t>(std::max(bytes, 0.0));
}

std::string processor_name() {
  static const std::string name = line_after("/proc/cpuinfo", "model name\t: ");
  return name.empty() ? "CPU" : name;
}

}  // namespace nearkin
