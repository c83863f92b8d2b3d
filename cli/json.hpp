// The JSON that the commands print. The library for it is slow to compile, so it stays in one file.
#pragma once

#include <string>
#include <vector>

#include "nearkin/io.hpp"
#include "summary.hpp"

namespace nearkin::cli {

std::string stats_json(const Stats& stats, const Seconds& seconds);
std::string info_json(const Dataset& dataset, const MatrixSummary& summary);
std::string devices_json(const std::vector<BackendInfo>& backends);

}  // namespace nearkin::cli
