// What the commands that search a matrix share: their flags, their inputs, and their progress.
#pragma once

#include "common_flags.hpp"
#include "summary.hpp"

namespace nearkin::cli {

Flag metric_flag(bool has_dot);
Flag similarity_flag();
// Adds the flags that all of them take. The last of the command's `own` groups is of its output.
std::vector<FlagGroup> job_flags(std::vector<FlagGroup> own, bool has_checkpoints);

Options job_options(const Arguments& arguments);
std::vector<std::string> input_paths(const Arguments& arguments);

struct Inputs {
  Dataset corpus;
  std::optional<Dataset> queries;
  std::vector<std::int64_t> groups;
  std::vector<std::int64_t> query_groups;
};

// Starts the device meanwhile, if the input is large.
Inputs read_and_warm_up(const Arguments& arguments, const ReadOptions& reading,
                        const Options& options, Seconds& seconds);

// Calls `work` with options that show its progress, and stop it on a signal.
void run_watched(const Arguments& arguments, Options options,
                 const std::function<void(const Options&)>& work);

}  // namespace nearkin::cli
