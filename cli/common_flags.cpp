#include "common_flags.hpp"

#include <fmt/format.h>

#include "io/format.hpp"
#include "io/text/number.hpp"
#include "terminal.hpp"

namespace nearkin::cli {
namespace {

constexpr int kMostThreads = 1 << 16;

// Whether the flag has the first of its two values.
std::optional<bool> either(const Arguments& arguments, const std::string& name, const char* first,
                           const char* second) {
  const std::optional<std::string> value = arguments.text(name);
  if (!value) return std::nullopt;
  if (value != first && value != second) {
    throw UsageError(fmt::format("{} takes {} or {}, not '{}'", name, first, second, *value));
  }
  return value == first;
}

int threads_of(const Arguments& arguments) {
  return static_cast<int>(arguments.integer("--threads", 0, kMostThreads).value_or(0));
}

std::optional<char> delimiter_of(const Arguments& arguments) {
  const std::optional<std::string> word = arguments.text("--delimiter");
  if (!word) return std::nullopt;
  if (word == "\\t" || word == "tab") return '\t';
  if (word->size() == 1) return word->front();
  throw UsageError(fmt::format("--delimiter takes one character, or tab, not '{}'", *word));
}

std::vector<std::int64_t> skipped_rows(const Arguments& arguments) {
  std::vector<std::int64_t> lines;
  for (const std::string& word : arguments.list("--skip-rows")) {
    const std::optional<std::int64_t> line = io::to_integer(word);
    if (!line) throw UsageError(fmt::format("--skip-rows takes whole numbers, not '{}'", word));
    lines.push_back(*line);
  }
  return lines;
}

}  // namespace

Flag data_flag(const char* name) {
  return {name, "",
          "a matrix file, a folder or quoted pattern of Parquet shards, or - for standard input"};
}

FlagGroup reading_flags() {
  std::string formats;
  for (const io::FileFormat& format : io::formats()) formats += format.name + ", ";
  return {
      "Reading",
      {{"--format", "F", formats + "where neither the name nor the content tells"},
       {"--key", "PATH", "HDF5: the matrix, such as train or obsm/X_pca, where there are several"},
       {"--transpose", "", "columns are the items, as in 10x Genomics' matrix.mtx"},
       {"--use-columns", "LIST", "the features: names, or positions from 0, negative from the end"},
       {"--skip-columns", "LIST", "delimited text, Parquet: columns that are no features"},
       {"--skip-rows", "LIST", "delimited text: lines to leave out, from 0, negative from the end"},
       {"--header", "yes|no", "delimited text: whether a first line of numbers is a header"},
       {"--decimal", "point|comma", "delimited text: the decimal mark, where it is in doubt"},
       {"--delimiter", "C", "delimited text: the separator, or tab, where it is in doubt"},
       {"--totals", "keep|skip", "delimited text: a first or last row that sums the others"},
       {"--quoted-newlines", "yes|no",
        "delimited text: whether quotes join lines that may each be a row"},
       {"--encoding", "NAME",
        "of text, such as latin1; by default UTF-8, or as a byte-order mark says"},
       {"--max-rows", "N", "only the first N rows, of DATA if there are QUERIES"},
       {"--columns", "N", "the width of a sparse matrix"},
       {"--index-base", "0|1", "LIBSVM: the first index; 1 unless an index 0 occurs"}}};
}

ReadOptions read_options(const Arguments& arguments) {
  ReadOptions options{.format = parse_format(arguments.text("--format").value_or("auto")),
                      .transpose = arguments.has("--transpose"),
                      .skip_columns = arguments.list("--skip-columns"),
                      .id_column = arguments.text("--id-column"),
                      .max_rows = arguments.integer("--max-rows", 1),
                      .columns = arguments.integer("--columns", 1),
                      .header = either(arguments, "--header", "yes", "no"),
                      .threads = threads_of(arguments),
                      .use_columns = arguments.list("--use-columns"),
                      .skip_rows = skipped_rows(arguments),
                      .delimiter = delimiter_of(arguments),
                      .quoted_newlines = either(arguments, "--quoted-newlines", "yes", "no"),
                      .encoding = arguments.text("--encoding").value_or(""),
                      .key = arguments.text("--key"),
                      .query_key = arguments.text("--query-key")};
  if (const auto keep = either(arguments, "--totals", "keep", "skip")) {
    options.totals = *keep ? Totals::keep : Totals::skip;
  }
  if (const auto zero = either(arguments, "--index-base", "0", "1")) {
    options.index_base = *zero ? 0 : 1;
  }
  if (const auto point = either(arguments, "--decimal", "point", "comma")) {
    options.decimal = *point ? '.' : ',';
  }
  return options;
}

Flag threads_flag() { return {"--threads", "N", "default: every core that the process may use"}; }

FlagGroup device_flags() {
  return {"Device",
          {{"--backend", "B", "auto (default), cpu, cuda or opencl"},
           {"--device", "N", "as `nearkin devices` lists it for that back end"},
           threads_flag()}};
}

Options device_options(const Arguments& arguments) {
  return {.backend = parse_backend(arguments.text("--backend").value_or("auto")),
          .device = static_cast<int>(arguments.integer("--device", 0, INT32_MAX).value_or(0)),
          .threads = threads_of(arguments)};
}

void print_notes(const Arguments& arguments, const Dataset& dataset) {
  if (arguments.has("--quiet")) return;
  for (const std::string& note : dataset.notes) print_message("note: " + note + "\n");
}

}  // namespace nearkin::cli
