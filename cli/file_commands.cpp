// `info` and `convert`.

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "common_flags.hpp"
#include "io/format.hpp"
#include "io/rows.hpp"
#include "json.hpp"
#include "outputs.hpp"
#include "summary.hpp"
#include "terminal.hpp"

namespace nearkin::cli {
namespace {

FlagGroup file_reading_flags() {
  FlagGroup group = reading_flags();
  group.flags.push_back({"--id-column", "C", "a column of names, to leave out"});
  group.flags.push_back(threads_flag());
  group.flags.push_back({"--quiet", "", "no notes"});
  return group;
}

std::string info_text(const Dataset& dataset, const MatrixSummary& summary) {
  std::string text;
  const auto add = [&](const char* label, const std::string& value) {
    text += fmt::format("{:<17} {}\n", label, value);
  };
  const Matrix& matrix = dataset.matrix;
  add("format", name_of(dataset.format));
  add("shape", fmt::format("{}, {}", describe_shape(matrix), name_of(io::type_of(matrix))));
  if (dataset.index_base) add("first index", std::to_string(*dataset.index_base));
  add("entries", fmt::format("{}, of which {} are not zero", with_commas(io::entries_of(matrix)),
                             with_commas(summary.nonzeros)));
  add("empty rows", with_commas(summary.empty_rows));
  add("repeated rows", with_commas(summary.repeated_rows));
  if (!dataset.columns_left_out.empty()) {
    add("columns left out", fmt::format("{}", fmt::join(dataset.columns_left_out, ", ")));
  }
  return text;
}

void run_info(const Arguments& arguments) {
  const ReadOptions options = read_options(arguments);
  const Dataset dataset = read_dataset(arguments.text("DATA").value_or(""), options);
  print_notes(arguments, dataset);
  const MatrixSummary summary = summarize(dataset.matrix, options.threads);
  print_result(arguments.has("--json") ? info_json(dataset, summary) : info_text(dataset, summary));
}

void run_convert(const Arguments& arguments) {
  const ReadOptions options = read_options(arguments);
  WriteOptions writing{.threads = options.threads};
  if (const std::optional<std::string> type = arguments.text("--dtype")) {
    if (type != "float32" && type != "float64") {
      throw UsageError(fmt::format("--dtype takes float32 or float64, not '{}'", *type));
    }
    writing.type = type == "float32" ? Scalar::float32 : Scalar::float64;
  }
  const std::string input = arguments.text("IN").value_or("");
  Outputs outputs({input});
  OutputFile& file = outputs.add(arguments.text("OUT").value_or(""), Content::matrix);
  const Dataset dataset = read_dataset(input, options);
  print_notes(arguments, dataset);
  write_matrix(file, dataset.matrix, writing);
  outputs.commit();
}

}  // namespace

Command info_command() {
  return {.name = "info",
          .summary = "Show a file's format, shape, entries, and empty and repeated rows.",
          .groups = {{"Arguments", {data_flag("DATA"), {"--json", "", "print JSON"}}},
                     file_reading_flags()},
          .examples = {"nearkin info table.csv --skip-columns=label",
                       "nearkin info matrix.mtx.gz --transpose --json"},
          .run = run_info};
}

Command convert_command() {
  return {.name = "convert",
          .summary = "Write a matrix in another format.",
          .groups = {{"Arguments",
                      {data_flag("IN"),
                       {"OUT", "", "ending in " + io::extensions_for(Content::matrix)},
                       {"--dtype", "T",
                        "float32, which rounds, or float64; without it no value ever changes"}}},
                     file_reading_flags()},
          .examples = {"nearkin convert features.svm features.npz",
                       "nearkin convert table.csv table.fbin --skip-columns=label --dtype float32"},
          .run = run_convert};
}

}  // namespace nearkin::cli
