#include "job.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <thread>

#include "api/request.hpp"
#include "io/column_names.hpp"
#include "io/shards.hpp"
#include "io/text/lines.hpp"
#include "platform/stopwatch.hpp"
#include "progress.hpp"
#include "signals.hpp"
#include "terminal.hpp"

namespace nearkin::cli {
namespace {

// From about here on a job is worth a GPU, and reading takes long enough to hide some of its start.
constexpr std::uintmax_t kLargeFileBytes = 16 << 20;

Metric metric_of(const Arguments& arguments) {
  const std::string name = arguments.text("--metric").value_or("euclidean");
  try {
    return parse_metric(name);
  } catch (const UsageError& error) {
    std::vector<std::string> names;
    for (const Metric metric : all_metrics()) names.emplace_back(name_of(metric));
    // The suggestion goes before the way out, which follows the last semicolon.
    std::string message = error.what();
    throw UsageError(message.insert(message.rfind("; ") + 2, did_you_mean(name, names)));
  }
}

// With --max-rows, the list may still be that of the whole file.
template <class T>
std::vector<T> one_per_row(std::vector<T> list, const std::string& path, const Dataset& dataset,
                           std::optional<std::int64_t> max_rows) {
  const std::int64_t rows = dataset.matrix.rows();
  if (max_rows == rows && std::ssize(list) > rows) list.resize(rows);
  if (std::ssize(list) != rows) {
    throw Error(
        fmt::format("{}: it has {} lines for {} rows; it needs one for each row, and no "
                    "header",
                    path, list.size(), rows));
  }
  return list;
}

Inputs read_inputs(const Arguments& arguments, const ReadOptions& reading) {
  const std::string data = arguments.text("DATA").value_or("");
  Inputs inputs;
  if (const auto path = arguments.text("QUERIES")) {
    std::tie(inputs.corpus, inputs.queries) = read_datasets(data, *path, reading);
  } else {
    inputs.corpus = read_dataset(data, reading);
  }
  print_notes(arguments, inputs.corpus);
  if (inputs.queries) print_notes(arguments, *inputs.queries);
  const auto query_path = arguments.text("--query-groups");
  if (const auto path = arguments.text("--groups"); path && query_path && inputs.queries) {
    auto [groups, query_groups] = read_search_groups(*path, *query_path, reading.encoding);
    inputs.groups = one_per_row(std::move(groups), *path, inputs.corpus, reading.max_rows);
    inputs.query_groups = one_per_row(std::move(query_groups), *query_path, *inputs.queries, {});
  } else if (path) {
    inputs.groups =
        one_per_row(read_groups(*path, reading.encoding), *path, inputs.corpus, reading.max_rows);
    // Groups are numbered as they first occur.
    const bool are_distinct =
        inputs.groups.size() > 1 && inputs.groups.back() + 1 == std::ssize(inputs.groups);
    if (are_distinct && !arguments.has("--quiet")) {
      print_message(
          fmt::format("note: {}: no two labels are equal, so --groups has no effect; each whole "
                      "line is a label\n",
                      *path));
    }
  }
  if (const auto path = arguments.text("--ids")) {
    inputs.corpus.row_ids.reset();
    inputs.corpus.row_names =
        one_per_row(read_names(*path, reading.encoding), *path, inputs.corpus, reading.max_rows);
    // The length of the list cannot show a header then.
    if (reading.max_rows == inputs.corpus.matrix.rows() && !arguments.has("--quiet")) {
      print_message(fmt::format("note: {}: row 0 is named {}\n", *path,
                                io::quote(inputs.corpus.row_names[0])));
    }
  }
  if (const auto path = arguments.text("--query-ids"); path && inputs.queries) {
    inputs.queries->row_ids.reset();
    inputs.queries->row_names =
        one_per_row(read_names(*path, reading.encoding), *path, *inputs.queries, {});
  }
  return inputs;
}

// Of a file or its shards. A pipe has none.
std::uintmax_t bytes_in(const std::string& path) {
  std::uintmax_t total = 0;
  for (const std::filesystem::path& file : io::files_of(path)) {
    std::error_code error;
    const std::uintmax_t bytes = std::filesystem::file_size(file, error);
    if (!error) total += bytes;
  }
  return total;
}

// For a value that is not finite. The library knows the matrices only as "the data" and "the
// queries".
void blame_file(const Arguments& arguments, const Error& error) {
  for (const auto& [words, name] :
       {std::pair(" of the data is ", "DATA"), std::pair(" of the queries is ", "QUERIES")}) {
    if (std::string_view(error.what()).find(words) == std::string_view::npos) continue;
    const std::string path = arguments.text(name).value_or("");
    throw Error(fmt::format("{}: {}", path == "-" ? "standard input" : path, error.what()));
  }
}

}  // namespace

Flag metric_flag(bool has_dot) {
  std::string names = "euclidean (default)";
  for (const Metric metric : all_metrics()) {
    if (metric != Metric::euclidean && (has_dot || metric != Metric::dot))
      names += std::string(", ") + name_of(metric);
  }
  return {"--metric", "M", names};
}

Flag similarity_flag() {
  return {
      "--min-similarity", "S",
      "in place of --radius, for metrics such as cosine and jaccard: a similarity of S or more"};
}

std::vector<FlagGroup> job_flags(std::vector<FlagGroup> own, bool has_checkpoints) {
  std::vector<Flag>& output = own.back().flags;
  output.insert(output.end(), {{"--id-column", "C", "the column that names the rows in the output"},
                               {"--ids", "FILE", "names for the rows of DATA, one a line"},
                               {"--stats", "FILE", "the device, plan, memory and times, as JSON"},
                               {"--quiet", "", "no progress bar, notes or summary"},
                               {"--progress", "", "progress even in a log, a line a minute"}});
  FlagGroup device = device_flags();
  device.flags.push_back({"--memory", "SIZE",
                          "working memory, such as 2GiB: the device's, or on the CPU what is used "
                          "beyond input and result"});
  if (has_checkpoints) {
    device.flags.push_back({"--checkpoint", "DIR", "save progress there, and go on from it"});
    device.flags.push_back(
        {"--checkpoint-seconds", "S", "the least time between saves, default 10"});
  }
  FlagGroup reading = reading_flags();
  reading.flags.push_back(
      {"--packed", "", "each byte holds eight columns, high bit first, as from numpy.packbits"});
  own.push_back(reading);
  own.push_back(device);
  own.push_back(
      {"Tuning (the result stays the same)",
       {{"--route", "R", "auto (default), quantized, folded, inverted, boxes, bits or exact"},
        {"--kernel", "K", "one that `nearkin devices` lists"},
        {"--fold-width", "N", "buckets on the folded route, a multiple of 64"},
        {"--max-allocation", "SIZE", "the largest single device buffer"}}});
  return own;
}

Options job_options(const Arguments& arguments) {
  Options options = device_options(arguments);
  options.k = arguments.integer("-k", 1);
  options.metric = metric_of(arguments);
  options.radius = arguments.real("--radius");
  options.min_similarity = arguments.real("--min-similarity");
  limit_of(search_options(options), options.metric);  // A wrong one fails before the input is read.
  if (arguments.has("QUERIES") && arguments.has("--groups") != arguments.has("--query-groups"))
    throw UsageError("a search takes both --groups and --query-groups, or neither");
  options.packed = arguments.has("--packed");
  options.include_self = arguments.has("--include-self");
  options.memory = arguments.bytes("--memory").value_or(0);
  options.checkpoint = arguments.text("--checkpoint").value_or("");
  if (const std::optional<double> seconds = arguments.real("--checkpoint-seconds")) {
    if (options.checkpoint.empty()) throw UsageError("--checkpoint-seconds needs --checkpoint DIR");
    if (*seconds < 0) throw UsageError("--checkpoint-seconds cannot be negative");
    options.checkpoint_seconds = *seconds;
  }
  options.kernel = arguments.text("--kernel").value_or("");
  options.route = parse_route(arguments.text("--route").value_or("auto"));
  options.fold_width =
      static_cast<int>(arguments.integer("--fold-width", 1, INT32_MAX).value_or(0));
  options.max_allocation = arguments.bytes("--max-allocation").value_or(0);
  return options;
}

std::vector<std::string> input_paths(const Arguments& arguments) {
  std::vector<std::string> paths;
  for (const char* name :
       {"DATA", "QUERIES", "--groups", "--query-groups", "--ids", "--query-ids"}) {
    if (const std::optional<std::string> path = arguments.text(name)) paths.push_back(*path);
  }
  if (std::ranges::count(paths, "-") > 1) throw UsageError("only one file can be standard input");
  return paths;
}

Inputs read_and_warm_up(const Arguments& arguments, const ReadOptions& reading,
                        const Options& options, Seconds& seconds) {
  const Stopwatch clock;
  std::jthread starter;
  if (bytes_in(arguments.text("DATA").value_or("")) >= kLargeFileBytes)
    starter = std::jthread([&] { warm_up(options); });
  Inputs inputs = read_inputs(arguments, reading);
  io::check_column_order(inputs.corpus.column_names, options.metric);
  if (inputs.queries) io::check_column_order(inputs.queries->column_names, options.metric);
  seconds.read = clock.seconds();
  if (starter.joinable()) starter.join();
  seconds.startup = clock.seconds() - seconds.read;
  return inputs;
}

void run_watched(const Arguments& arguments, Options options,
                 const std::function<void(const Options&)>& work) {
  Progress progress(arguments.has("--progress"));
  if (arguments.has("--progress") || !arguments.has("--quiet")) {
    options.progress = [&](double done) { progress.show(done); };
  }
  run_stoppable(!options.checkpoint.empty(), [&](std::stop_token stop) {
    options.stop = std::move(stop);
    try {
      work(options);
    } catch (const Error& error) {
      blame_file(arguments, error);
      throw;
    }
  });
}

}  // namespace nearkin::cli
