#include <fmt/format.h>
#include <fmt/ranges.h>

#include "command.hpp"
#include "json.hpp"
#include "platform/numbers.hpp"
#include "terminal.hpp"

namespace nearkin::cli {
namespace {

std::string devices_text(const std::vector<BackendInfo>& backends) {
  std::string text;
  for (const BackendInfo& backend : backends) {
    if (backend.devices.empty()) {
      text += fmt::format("{:<6} -  {}\n", name_of(backend.backend), backend.reason);
    }
    for (const DeviceInfo& device : backend.devices) {
      text += fmt::format("{:<6} {}  {}, {}{}; kernels: {}\n", name_of(backend.backend),
                          device.index, device.name, format_bytes(device.memory_bytes),
                          device.has_float64 ? "" : ", no float64", fmt::join(device.kernels, " "));
    }
  }
  return text;
}

}  // namespace

Command devices_command() {
  return {
      .name = "devices",
      .summary = "List what can run here, and why the rest cannot.",
      .groups = {{"Output", {{"--json", "", "print JSON"}}}},
      .examples = {"nearkin devices"},
      .run = [](const Arguments& arguments) {
        print_result(arguments.has("--json") ? devices_json(devices()) : devices_text(devices()));
      }};
}

}  // namespace nearkin::cli
