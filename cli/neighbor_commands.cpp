// `graph` and `search`.

#include <fmt/format.h>

#include "io/format.hpp"
#include "job.hpp"
#include "json.hpp"
#include "nearkin/graphs.hpp"
#include "outputs.hpp"
#include "platform/parallel.hpp"
#include "platform/stopwatch.hpp"
#include "summary.hpp"
#include "terminal.hpp"

namespace nearkin::cli {
namespace {

struct ResultFiles {
  OutputFile* indices = nullptr;
  OutputFile* distances = nullptr;
  OutputFile* graph = nullptr;
  OutputFile* stats = nullptr;
};

ResultFiles open_results(const Arguments& arguments, Outputs& outputs) {
  const char* const ragged_flag = arguments.has("--radius")           ? "--radius"
                                  : arguments.has("--min-similarity") ? "--min-similarity"
                                                                      : "--symmetric";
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

Neighbors find_neighbors(const Arguments& arguments, const Inputs& inputs, Options options) {
  options.groups = inputs.groups;
  options.query_groups = inputs.query_groups;
  Neighbors found;
  run_watched(arguments, options, [&](const Options& all) {
    found = inputs.queries ? search(inputs.corpus.matrix, inputs.queries->matrix, all)
                           : knn_graph(inputs.corpus.matrix, all);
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
  if (const auto folder = arguments.text("--checkpoint")) outputs.protect(*folder + "/checkpoint");
  const ResultFiles files = open_results(arguments, outputs);

  Seconds seconds;
  Inputs inputs;
  try {
    inputs = read_and_warm_up(arguments, reading, options, seconds);
  } catch (const NoRows& no_rows) {
    if (options.radius || options.min_similarity) throw;
    throw Error(fmt::format("{}, too few for k = {}", no_rows.what(), options.k.value_or(5)));
  }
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
    print_message(summary_of(inputs.corpus.matrix, options.packed, inputs.queries.has_value(),
                             found, seconds));
  });
}

// `own` has the flags that only one of the two commands takes.
std::vector<FlagGroup> flags_with(FlagGroup own) {
  own.flags.insert(own.flags.begin(), data_flag("DATA"));
  return job_flags(
      {own,
       {"Neighbours",
        {{"-k", "N", "neighbours per row, default 5"},
         metric_flag(true),
         {"--radius", "R",
          "every neighbour at distance R or less (for dot, with product R or more); with -k, at "
          "most k of them"},
         similarity_flag()}},
       {"Output (by default an edge list on standard output)",
        {{"-o,--output", "FILE",
          "the whole graph, as an edge list or a sparse matrix: " +
              io::extensions_for(Content::graph)},
         {"--indices", "FILE", "a table of rows x k: " + io::extensions_for(Content::indices)},
         {"--distances", "FILE",
          "a table of rows x k: " + io::extensions_for(Content::distances)}}}},
      true);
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
                             {"--query-ids", "FILE", "names for the queries, one a line"},
                             {"--groups", "FILE", "a label for each row of DATA"},
                             {"--query-groups", "FILE",
                              "a label for each query, which gets no neighbour with that label"}}}),
      .examples = {"nearkin search base.fvecs queries.fvecs -k 100 --indices truth.ivecs",
                   "nearkin search train.svm test.svm --metric cosine -o matches.csv"},
      .run = run};
}

}  // namespace nearkin::cli
