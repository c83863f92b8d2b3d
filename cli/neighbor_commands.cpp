// `graph` and `search`.

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <thread>

#include "common_flags.hpp"
#include "io/format.hpp"
#include "io/shards.hpp"
#include "json.hpp"
#include "nearkin/graphs.hpp"
#include "outputs.hpp"
#include "platform/parallel.hpp"
#include "platform/stopwatch.hpp"
#include "progress.hpp"
#include "signals.hpp"
#include "summary.hpp"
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

Options job_options(const Arguments& arguments) {
  Options options = device_options(arguments);
  options.k = arguments.integer("-k", 1);
  options.metric = metric_of(arguments);
  options.radius = arguments.real("--radius");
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
  for (const char* name : {"DATA", "QUERIES", "--groups", "--ids", "--query-ids"}) {
    if (const std::optional<std::string> path = arguments.text(name)) paths.push_back(*path);
  }
  if (std::ranges::count(paths, "-") > 1) throw UsageError("only one file can be standard input");
  return paths;
}

struct ResultFiles {
  OutputFile* indices = nullptr;
  OutputFile* distances = nullptr;
  OutputFile* graph = nullptr;
  OutputFile* stats = nullptr;
};

ResultFiles open_results(const Arguments& arguments, Outputs& outputs) {
  const char* const ragged_flag = arguments.has("--radius") ? "--radius" : "--symmetric";
  const bool is_ragged = arguments.has(ragged_flag);
  const bool has_tables = arguments.has("--indices") || arguments.has("--distances");
  if (is_ragged && has_tables) {
    throw UsageError(
        fmt::format("{} gives rows of different lengths, which --indices and --distances "
                    "cannot hold; use -o with .npz, .mtx, .tsv or .csv",
                    ragged_flag));
  }
  ResultFiles files;
  if (const auto path = arguments.text("--indices")) {
    files.indices = &outputs.add(*path, Content::indices);
  }
  if (const auto path = arguments.text("--distances")) {
    files.distances = &outputs.add(*path, Content::distances);
  }
  if (arguments.has("-o") || !has_tables) {
    files.graph = &outputs.add(arguments.text("-o").value_or("-"),
                               is_ragged ? Content::ragged_graph : Content::graph);
  }
  if (const auto path = arguments.text("--stats")) files.stats = &outputs.add(*path);
  return files;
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

struct Inputs {
  Dataset corpus;
  std::optional<Dataset> queries;
  std::vector<std::int64_t> groups;
};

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
  if (const auto path = arguments.text("--groups")) {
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

// Starts the device meanwhile, if the input is large.
Inputs read_and_warm_up(const Arguments& arguments, const ReadOptions& reading,
                        const Options& options, Seconds& seconds) {
  const Stopwatch clock;
  std::jthread starter;
  if (bytes_in(arguments.text("DATA").value_or("")) >= kLargeFileBytes)
    starter = std::jthread([&] { warm_up(options); });
  try {
    Inputs inputs = read_inputs(arguments, reading);
    seconds.read = clock.seconds();
    if (starter.joinable()) starter.join();
    seconds.startup = clock.seconds() - seconds.read;
    return inputs;
  } catch (const NoRows& no_rows) {
    if (options.radius) throw;
    throw Error(fmt::format("{}, too few for k = {}", no_rows.what(), options.k.value_or(5)));
  }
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

Neighbors find_neighbors(const Arguments& arguments, const Inputs& inputs, Options options) {
  Progress progress(arguments.has("--progress"));
  if (arguments.has("--progress") || !arguments.has("--quiet")) {
    options.progress = [&](double done) { progress.show(done); };
  }
  options.groups = inputs.groups;
  Neighbors found;
  run_stoppable(!options.checkpoint.empty(), [&](std::stop_token stop) {
    options.stop = std::move(stop);
    try {
      found = inputs.queries ? search(inputs.corpus.matrix, inputs.queries->matrix, options)
                             : knn_graph(inputs.corpus.matrix, options);
    } catch (const Error& error) {
      blame_file(arguments, error);
      throw;
    }
  });
  return found;
}

Neighbors made_symmetric(const Neighbors& found, Symmetry symmetry, int threads) {
  const Stopwatch clock;
  Neighbors made = symmetric(view_of(found), symmetry, {.threads = threads});
  made.stats = found.stats;
  made.stats.compute_seconds += clock.seconds();
  return made;
}

void run(const Arguments& arguments) {
  const Options options = job_options(arguments);
  std::optional<Symmetry> symmetry;
  if (const auto name = arguments.text("--symmetric")) symmetry = parse_symmetry(*name);
  const ReadOptions reading = read_options(arguments);
  Outputs outputs(input_paths(arguments));
  const ResultFiles files = open_results(arguments, outputs);

  Seconds seconds;
  const Inputs inputs = read_and_warm_up(arguments, reading, options, seconds);
  Neighbors found = find_neighbors(arguments, inputs, options);
  if (symmetry) found = made_symmetric(found, *symmetry, options.threads);

  const Stopwatch clock;
  const WriteOptions writing = write_options(inputs.queries ? *inputs.queries : inputs.corpus,
                                             inputs.corpus, options.threads);
  if (files.indices != nullptr) write_indices(*files.indices, found, writing);
  if (files.distances != nullptr) write_distances(*files.distances, found, writing);
  if (files.graph != nullptr) write_graph(*files.graph, found, writing);
  seconds.write = clock.seconds();
  if (files.stats != nullptr) files.stats->write(stats_json(found.stats, seconds));
  outputs.commit();
  if (arguments.has("--quiet")) return;
  with_threads(options.threads, [&] {
    print_message(summary_of(inputs.corpus.matrix, inputs.queries.has_value(), found, seconds));
  });
}

// `own` has the flags that only one of the two commands takes.
std::vector<FlagGroup> flags_with(FlagGroup own) {
  own.flags.insert(own.flags.begin(), data_flag("DATA"));
  FlagGroup device = device_flags();
  device.flags.push_back({"--memory", "SIZE",
                          "working memory, such as 2GiB: the device's, or on the CPU what is used "
                          "beyond input and result"});
  device.flags.push_back({"--checkpoint", "DIR", "save progress there, and go on from it"});
  device.flags.push_back({"--checkpoint-seconds", "S", "the least time between saves, default 10"});
  return {
      own,
      {"Neighbours",
       {{"-k", "N", "neighbours per row, default 5"},
        {"--metric", "M",
         "euclidean (default), sqeuclidean, cosine, dot, correlation, jaccard, manhattan or "
         "chebyshev"},
        {"--radius", "R",
         "every neighbour at distance R or less (for dot, with product R or more); with -k, at "
         "most k of them"}}},
      {"Output (by default an edge list on standard output)",
       {{"-o,--output", "FILE",
         "the whole graph, as an edge list or a sparse matrix: " +
             io::extensions_for(Content::graph)},
        {"--indices", "FILE", "a table of rows x k: " + io::extensions_for(Content::indices)},
        {"--distances", "FILE", "a table of rows x k: " + io::extensions_for(Content::distances)},
        {"--id-column", "C", "the column that names the rows in an edge list"},
        {"--ids", "FILE", "names for the rows of DATA, one a line"},
        {"--stats", "FILE", "the device, plan, memory and times, as JSON"},
        {"--quiet", "", "no progress bar, notes or summary"},
        {"--progress", "", "progress even in a log, a line a minute"}}},
      reading_flags(),
      device,
      {"Tuning (the result stays the same)",
       {{"--route", "R", "auto (default), quantized, folded, inverted, boxes or exact"},
        {"--kernel", "K", "one that `nearkin devices` lists"},
        {"--fold-width", "N", "buckets on the folded route, a multiple of 64"},
        {"--max-allocation", "SIZE", "the largest single device buffer"}}}};
}

}  // namespace

Command graph_command() {
  return {
      .name = "graph",
      .summary = "Find each row's nearest other rows.",
      .groups = flags_with(
          {"Arguments",
           {{"--groups", "FILE", "a label for each row; rows with one label are not neighbours"},
            {"--include-self", "", "each row comes first in its own list, and counts toward k"},
            {"--symmetric", "KIND",
             "every edge in both directions: union if either row lists the other, or mutual if "
             "both do"}}}),
      .examples = {"nearkin graph features.svm -k 10 --metric cosine -o graph.npz",
                   "nearkin graph table.csv --id-column name --skip-columns=label",
                   "nearkin graph vectors.npy --radius 0.5 -o pairs.tsv"},
      .run = run};
}

Command search_command() {
  return {
      .name = "search",
      .summary = "Find each query's nearest rows of DATA.",
      .groups = flags_with({"Arguments",
                            {{"QUERIES", "", "a matrix file with the same columns"},
                             {"--query-key", "PATH", "HDF5: the matrix in QUERIES, such as test"},
                             {"--query-ids", "FILE", "names for the queries, one a line"}}}),
      .examples = {"nearkin search base.fvecs queries.fvecs -k 100 --indices truth.ivecs",
                   "nearkin search train.svm test.svm --metric cosine -o matches.csv"},
      .run = run};
}

}  // namespace nearkin::cli
