// The public readers, which check the options and make two files agree.

#include <fmt/ranges.h>

#include <algorithm>
#include <cctype>

#include "io/source.hpp"
#include "io/text/lines.hpp"
#include "io/text/number.hpp"
#include "platform/parallel.hpp"

namespace nearkin {
namespace io {
namespace {

namespace fs = std::filesystem;

void check_values(const ReadOptions& options) {
  const auto require = [](bool holds, const char* keyword, const char* what) {
    if (!holds) throw UsageError(fmt::format("{} must be {}", option(keyword), what));
  };
  require(options.max_rows.value_or(1) >= 1, "max_rows", "at least 1");
  require(options.columns.value_or(1) >= 1, "columns", "at least 1");
  require(options.index_base.value_or(0) == 0 || options.index_base == 1, "index_base", "0 or 1");
  require(options.decimal.value_or('.') == '.' || options.decimal == ',', "decimal",
          "point or comma");
  const auto delimiter = static_cast<unsigned char>(options.delimiter.value_or(','));
  require(delimiter < 128 && std::isalnum(delimiter) == 0 &&
              std::string_view("\"+-.\r\n").find(static_cast<char>(delimiter)) ==
                  std::string_view::npos,
          "delimiter", "an ASCII character that is no letter, quote, line end or part of a number");
}

void check_option_applies(const char* keyword, const Source& source) {
  if (obeys(format_of(source.format()), keyword)) return;
  // Any zip archive looks like an .npz file until it is read.
  if (source.format() == Format::npz && !source.name().ends_with(".npz"))
    source.parse({.options = {}});
  std::vector<std::string_view> fitting;
  for (const FileFormat& format : formats()) {
    if (obeys(format, keyword)) fitting.push_back(format.description);
  }
  throw UsageError(fmt::format("{} is for {}, but {} has the format {}", option(keyword),
                               fmt::join(fitting, " or "), source.name(),
                               name_of(source.format())));
}

// An option that fits neither of a job's files would be ignored, and give a wrong result.
void check_options_apply(const ReadOptions& options, const Source& one, const Source& other) {
  const std::pair<const char*, bool> are_set[] = {
      {"skip_columns", !options.skip_columns.empty()},
      {"id_column", options.id_column.has_value()},
      {"skip_rows", !options.skip_rows.empty()},
      {"header", options.header.has_value()},
      {"delimiter", options.delimiter.has_value()},
      {"decimal", options.decimal.has_value()},
      {"totals", options.totals.has_value()},
      {"quoted_newlines", options.quoted_newlines.has_value()},
      {"index_base", options.index_base.has_value()}};
  for (const auto& [keyword, is_set] : are_set) {
    if (is_set && !obeys(format_of(other.format()), keyword)) check_option_applies(keyword, one);
  }
  if (options.key) check_option_applies("key", one);
  if (options.query_key) check_option_applies("query_key", other);
}

// The options for one of a job's two files. Beside a table, a plain array has none of the names
// that `use_columns` gives, and is taken whole.
ReadOptions options_for(const Source& source, const Source& other, ReadOptions options) {
  const auto has_names = [](const Source& any) {
    const FileFormat& format = format_of(any.format());
    return obeys(format, "use_columns") || format.storage == Storage::external;
  };
  const auto is_name = [](const std::string& word) { return !to_integer(word); };
  if (!has_names(source) && has_names(other) && std::ranges::any_of(options.use_columns, is_name)) {
    options.use_columns.clear();
  }
  return options;
}

Dataset read_one(const fs::path& path, const Request& request) {
  check_values(request.options);
  Dataset dataset;
  with_threads(request.options.threads, [&] {
    const Source source(path, request.options);
    check_options_apply(request.options, source, source);
    dataset = source.parse(request);
  });
  return dataset;
}

void match_columns(Dataset& a, const std::string& a_name, Dataset& b, const std::string& b_name) {
  const auto shared = std::ranges::mismatch(a.column_names, b.column_names);
  if (shared.in1 != a.column_names.end() && shared.in2 != b.column_names.end()) {
    throw Error(
        fmt::format("the headers differ: {} has the column {} where {} has {}; give both files the "
                    "same columns in the same order, or remove the names from one",
                    a_name, quote(*shared.in1), b_name, quote(*shared.in2)));
  }
  const std::int64_t width = std::max(a.matrix.columns(), b.matrix.columns());
  const bool are_named = !a.column_names.empty() && !b.column_names.empty();
  for (const Dataset* dataset : {&a, &b}) {
    const bool may_widen = dataset->matrix.is_sparse() && !are_named;
    if (may_widen || dataset->matrix.columns() == width) continue;
    throw Error(fmt::format("{} has {} columns, but {} has {}", a_name, a.matrix.columns(), b_name,
                            b.matrix.columns()));
  }
  a.matrix = resized(a.matrix, a.matrix.rows(), width);
  b.matrix = resized(b.matrix, b.matrix.rows(), width);
}

}  // namespace
}  // namespace io

Matrix read_matrix(const std::filesystem::path& path, const ReadOptions& options) {
  return read_dataset(path, options).matrix;
}

Dataset read_dataset(const std::filesystem::path& path, const ReadOptions& options) {
  return io::read_one(path, {.options = options});
}

Dataset read_array(const std::filesystem::path& path, const ReadOptions& options) {
  return io::read_one(path, {.options = options, .is_array = true});
}

std::pair<Dataset, Dataset> read_datasets(const std::filesystem::path& corpus,
                                          const std::filesystem::path& queries,
                                          const ReadOptions& options) {
  io::check_values(options);
  if (corpus == "-" && queries == "-") throw UsageError("only one file can be standard input");
  std::pair<Dataset, Dataset> result;
  with_threads(options.threads, [&] {
    const io::Source corpus_source(corpus, options);
    const io::Source query_source(queries, options);
    io::check_options_apply(options, corpus_source, query_source);
    // The queries come first: they are usually the smaller file, and one may be parsed again.
    ReadOptions query_options = io::options_for(query_source, corpus_source, options);
    query_options.max_rows.reset();
    const io::Request query_request{
        .options = query_options, .is_compared = true, .is_queries = true};
    result.second = query_source.parse(query_request);
    ReadOptions corpus_options = io::options_for(corpus_source, query_source, options);
    if (result.second.index_base == 0) corpus_options.index_base = 0;
    result.first = corpus_source.parse({.options = corpus_options, .is_compared = true});
    if (result.first.index_base == 0 && result.second.index_base == 1) {
      query_options.index_base = 0;
      result.second = query_source.parse(query_request);
    }
    io::match_columns(result.first, corpus_source.name(), result.second, query_source.name());
  });
  return result;
}

}  // namespace nearkin
