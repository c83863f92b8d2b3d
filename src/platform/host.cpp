#include "platform/host.hpp"

#include <tbb/info.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <limits>
#include <optional>
#include <sstream>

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

bool lists(const std::string& names, const std::string& name) {
  return (',' + names + ',').find(',' + name + ',') != std::string::npos;
}

// The process's group for one controller. Lines read "4:cpu,cpuacct:/slurm/job_7", and the one for
// version 2 has an empty list of controllers.
std::optional<fs::path> own_group(const fs::path& root, const std::string& controller) {
  std::ifstream file(root / "proc/self/cgroup");
  for (std::string id, controllers, group; std::getline(file, id, ':') &&
                                           std::getline(file, controllers, ':') &&
                                           std::getline(file, group);) {
    if (lists(controllers, controller)) return group;
  }
  return {};
}

// The folders from the controller's mount point down to the process's group. A container may mount
// only its own part of the hierarchy, so the mount's top group is taken off the group's name.
std::vector<std::string> group_folders(const fs::path& root, const std::string& controller) {
  const std::optional<fs::path> group = own_group(root, controller);
  if (!group) return {};
  std::vector<std::string> folders;
  std::ifstream mounts(root / "proc/self/mountinfo");
  // Lines read "37 36 0:33 /top /sys/fs/cgroup/cpu rw shared:9 - cgroup cgroup rw,cpu,cpuacct".
  for (std::string line; std::getline(mounts, line);) {
    const bool has_controller = controller.empty()
                                    ? line.find(" - cgroup2 ") != std::string::npos
                                    : line.find(" - cgroup ") != std::string::npos &&
                                          lists(line.substr(line.rfind(' ') + 1), controller);
    if (!has_controller) continue;
    std::string skipped;
    std::string top;
    std::string mount_point;
    std::istringstream(line) >> skipped >> skipped >> skipped >> top >> mount_point;
    const fs::path below = group->lexically_relative(top);
    if (below.empty() || *below.begin() == "..") continue;
    fs::path folder = root / fs::path(mount_point).relative_path();
    folders.push_back(folder);
    for (const fs::path& part : below) {
      if (part != ".") folders.push_back(folder /= part);
    }
  }
  return folders;
}

const ControlGroups& own_groups() {
  static const ControlGroups groups;
  return groups;
}

}  // namespace

ControlGroups::ControlGroups(const std::string& root)
    : version1_cpu_(group_folders(root, "cpu")),
      version1_memory_(group_folders(root, "memory")),
      version2_(group_folders(root, "")) {}

double ControlGroups::cores() const {
  double cores = INFINITY;
  const auto limit = [&](double quota, double period) {
    if (quota > 0 && period > 0) cores = std::min(cores, quota / period);
  };
  for (const std::string& group : version1_cpu_) {
    limit(number_after(group + "/cpu.cfs_quota_us"), number_after(group + "/cpu.cfs_period_us"));
  }
  for (const std::string& group : version2_) {
    double quota = 0;
    double period = 0;
    std::ifstream(group + "/cpu.max") >> quota >> period;
    limit(quota, period);
  }
  return cores;
}

double ControlGroups::free_bytes() const {
  // Version 1 writes "no limit" as a number just under 2^63.
  constexpr double kNoLimit = 0x1p62;
  double bytes = INFINITY;
  // Cached files are given up on demand, so only anonymous and shared memory count as used.
  const auto limit = [&](const fs::path& group, const char* file, const char* anonymous,
                         const char* shared) {
    const double most = number_after(group / file);
    if (most <= 0 || most > kNoLimit) return;
    const fs::path usage = group / "memory.stat";
    bytes = std::min(bytes, most - number_after(usage, anonymous) - number_after(usage, shared));
  };
  for (const std::string& group : version1_memory_) {
    limit(group, "memory.limit_in_bytes", "total_rss ", "total_shmem ");
  }
  for (const std::string& group : version2_) {
    // A group past `memory.high` is not killed, but it is slowed almost to a stop.
    for (const char* file : {"memory.max", "memory.high"}) limit(group, file, "anon ", "shmem ");
  }
  return std::max(bytes, 0.0);
}

int available_threads() {
  static const int threads = static_cast<int>(
      std::min<double>(tbb::info::default_concurrency(), std::ceil(own_groups().cores())));
  return threads;
}

std::size_t available_memory() {
  double bytes = 1024 * number_after("/proc/meminfo", "MemAvailable:");
  if (bytes == 0) bytes = static_cast<double>(std::numeric_limits<std::ptrdiff_t>::max());
  return static_cast<std::size_t>(std::min(bytes, own_groups().free_bytes()));
}

std::string processor_name() {
  static const std::string name = line_after("/proc/cpuinfo", "model name\t: ");
  return name.empty() ? "CPU" : name;
}

}  // namespace nearkin
