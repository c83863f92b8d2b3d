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

// With --max-rows, the list may be that of the rows kept or of the whole file. Any other length
// may come from a header, which would shift every line.
template <class T>
void fit_to_rows(std::vector<T>& list, const std::string& path, const Dataset& dataset) {
  const std::int64_t rows = dataset.matrix.rows();
  const std::int64_t all = rows + dataset.rows_left_out;
  if (std::ssize(list) != rows && std::ssize(list) != all) {
    const bool knows_all = all > rows && std::ssize(list) > rows;
    throw Error(
        fmt::format("{}: it has {} entries for {} rows{}; it needs one for each row, and no header",
                    path, list.size(), knows_all ? all : rows,
                    knows_all ? fmt::format(", or the {} that --max-rows keeps", rows) : ""));
  }
  list.resize(rows);
}

void name_rows(Dataset& dataset, std::vector<std::string> names, const std::string& path) {
  fit_to_rows(names, path, dataset);
  dataset.row_names = std::move(names);
  dataset.row_ids.reset();
}

Inputs read_inputs(const Arguments& arguments, ReadOptions reading) {
  const auto groups_path = arguments.text("--groups");
  const auto query_groups_path = arguments.text("--query-groups");
  const auto ids_path = arguments.text("--ids");
  Inputs inputs;
  if (groups_path && query_groups_path) {
    std::tie(inputs.groups, inputs.query_groups) =
        read_search_groups(*groups_path, *query_groups_path, reading.encoding);
  } else if (groups_path) {
    inputs.groups = read_groups(*groups_path, reading.encoding);
  }
  std::vector<std::string> ids;
  if (ids_path) ids = read_names(*ids_path, reading.encoding);
  reading.count_rows =
      std::max(std::ssize(inputs.groups), std::ssize(ids)) > reading.max_rows.value_or(INT64_MAX);

  const std::string data = arguments.text("DATA").value_or("");
  if (const auto path = arguments.text("QUERIES")) {
    std::tie(inputs.corpus, inputs.queries) = read_datasets(data, *path, reading);
  } else {
    inputs.corpus = read_dataset(data, reading);
  }
  print_notes(arguments, inputs.corpus);
  if (inputs.queries) print_notes(arguments, *inputs.queries);

  if (groups_path) fit_to_rows(inputs.groups, *groups_path, inputs.corpus);
  if (groups_path && query_groups_path && inputs.queries) {
    fit_to_rows(inputs.query_groups, *query_groups_path, *inputs.queries);
  } else if (inputs.groups.size() > 1 && inputs.groups.back() + 1 == std::ssize(inputs.groups) &&
             !arguments.has("--quiet")) {
    // Groups are numbered as they first occur.
    print_message(
        fmt::format("note: {}: no two labels are equal, so --groups has no effect; each whole "
                    "line is a label\n",
                    groups_path.value_or("")));
  }
  if (ids_path) name_rows(inputs.corpus, std::move(ids), *ids_path);
  if (const auto path = arguments.text("--query-ids"); path && inputs.queries)
    name_rows(*inputs.queries, read_names(*path, reading.encoding), *path);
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
