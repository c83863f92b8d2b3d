#include "json.hpp"

#include <nlohmann/json.hpp>

#include "io/rows.hpp"

namespace nearkin::cli {
namespace {

using Json = nlohmann::ordered_json;

// A header need not be UTF-8, and JSON must be.
std::string to_text(const Json& json) {
  return json.dump(2, ' ', false, Json::error_handler_t::replace) + "\n";
}

}  // namespace

std::string stats_json(const Stats& stats, const Seconds& seconds) {
  return to_text({{"backend", name_of(stats.backend)},
                  {"device", stats.device},
                  {"plan",
                   {{"route", name_of(stats.route)},
                    {"kernel", stats.kernel},
                    {"sketch_width", stats.sketch_width},
                    {"block_rows", stats.block_rows}}},
                  {"candidates_per_row", stats.candidates_per_row},
                  {"tiled_pairs_per_row", stats.tiled_pairs_per_row},
                  {"multiplied_share", stats.multiplied_share},
                  {"empty_rows", stats.empty_rows},
                  {"repeated_rows", stats.repeated_rows},
                  {"peak_memory_bytes", stats.peak_memory_bytes},
                  {"seconds",
                   {{"read", seconds.read},
                    {"startup", seconds.startup + stats.startup_seconds},
                    {"compute", stats.compute_seconds},
                    {"filter", stats.filter_seconds},
                    {"write", seconds.write}}}});
}

std::string info_json(const Dataset& dataset, const MatrixSummary& summary) {
  const Matrix& matrix = dataset.matrix;
  Json json{{"format", name_of(dataset.format)},
            {"rows", matrix.rows()},
            {"columns", matrix.columns()},
            {"shape", {matrix.rows(), matrix.columns()}},
            {"sparse", matrix.is_sparse()},
            {"dtype", name_of(io::type_of(matrix))},
            {"entries", io::entries_of(matrix)},
            {"nonzeros", summary.nonzeros},
            {"empty_rows", summary.empty_rows},
            {"repeated_rows", summary.repeated_rows},
            {"columns_left_out", dataset.columns_left_out}};
  if (dataset.index_base) json["index_base"] = *dataset.index_base;
  return to_text(json);
}

std::string devices_json(const std::vector<BackendInfo>& backends) {
  Json list = Json::array();
  for (const BackendInfo& backend : backends) {
    Json devices = Json::array();
    for (const DeviceInfo& device : backend.devices) {
      devices.push_back({{"index", device.index},
                         {"name", device.name},
                         {"is_gpu", device.is_gpu},
                         {"has_float64", device.has_float64},
                         {"memory_bytes", device.memory_bytes},
                         {"max_allocation_bytes", device.max_allocation_bytes},
                         {"kernels", device.kernels}});
    }
    list.push_back({{"backend", name_of(backend.backend)},
                    {"available", !backend.devices.empty()},
                    {"reason", backend.reason},
                    {"devices", devices}});
  }
  return to_text(list);
}

}  // namespace nearkin::cli
