#include "outputs.hpp"

#include <fmt/format.h>

#include <filesystem>

#include "io/links.hpp"
#include "io/shards.hpp"
#include "signals.hpp"

namespace nearkin::cli {
namespace {

namespace fs = std::filesystem;

// Devices and pipes, such as /dev/null, have nothing to overwrite.
bool is_same_file(const fs::path& a, const fs::path& b) {
  std::error_code error;
  if (fs::exists(a, error)) return fs::is_regular_file(a, error) && fs::equivalent(a, b, error);
  return io::resolved(a) == io::resolved(b);
}

}  // namespace

Outputs::Outputs(const std::vector<std::string>& inputs) {
  for (const std::string& input : inputs) {
    const std::vector<fs::path> files = io::files_of(input);
    inputs_.insert(inputs_.end(), files.begin(), files.end());
    if (files.front() != input) sharded_inputs_.push_back(input);
  }
}

Outputs::~Outputs() {
  for (OutputFile& file : files_) untrack(file);
}

OutputFile& Outputs::add(const std::string& path) {
  const auto named = [](const fs::path& name, const char* stream) {
    return name == "-" ? fs::path(stream) : name;
  };
  for (const fs::path& input : inputs_) {
    if (is_same_file(named(path, "/dev/stdout"), named(input, "/dev/stdin"))) {
      throw UsageError(fmt::format("{} is an input, and would be overwritten",
                                   path == "-" ? "standard output" : path));
    }
  }
  for (const std::string& input : sharded_inputs_) {
    if (io::would_join(path, input))
      throw UsageError(fmt::format("{} would become a shard of {}; put it elsewhere", path, input));
  }
  for (const OutputFile& other : files_) {
    if ((path == "-" && other.path() == "-") ||
        is_same_file(named(path, "/dev/stdout"), named(other.path(), "/dev/stdout"))) {
      throw UsageError(fmt::format("two outputs would go to the same file, {}", path));
    }
  }
  run_without_signals([&] { files_.emplace_back(path); });
  track(files_.back());
  return files_.back();
}

OutputFile& Outputs::add(const std::string& path, Content content) {
  check_extension(path, content);
  return add(path);
}

void Outputs::commit() {
  for (OutputFile& file : files_) file.close();
  run_without_signals([&] {
    for (OutputFile& file : files_) file.commit();
  });
}

WriteOptions write_options(const Dataset& rows, const Dataset& neighbors, int threads) {
  return {.row_names = rows.row_names,
          .neighbor_names = neighbors.row_names,
          .threads = threads,
          .row_ids = rows.row_ids,
          .neighbor_ids = neighbors.row_ids};
}

}  // namespace nearkin::cli
