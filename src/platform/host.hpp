// What this process may use of the machine.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

namespace nearkin {

// The cores that the affinity mask and the control group's quota allow.
int available_threads();

// Bytes that can be allocated without swapping or passing the control group's limit.
std::size_t available_memory();

std::string processor_name();

// The limits that Slurm, systemd or a container put on this process, in either version of cgroups.
// Each is infinite where nothing sets it.
class ControlGroups {
 public:
  // `root` is the folder that holds `proc` and `sys`.
  explicit ControlGroups(const std::string& root = "/");

  // The CPU time that may be used in a second, in seconds.
  double cores() const;
  double free_bytes() const;

 private:
  // The folders of the process's own groups and of their ancestors, any of which may set a limit.
  std::vector<std::string> version1_cpu_;
  std::vector<std::string> version1_memory_;
  std::vector<std::string> version2_;
};

}  // namespace nearkin
