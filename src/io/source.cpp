#include "io/source.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "io/column_names.hpp"
#include "io/compression.hpp"
#include "io/foreign.hpp"
#include "io/rows.hpp"
#include "io/shards.hpp"
#include "io/sparse.hpp"
#include "io/text/encoding.hpp"
#include "io/text/lines.hpp"

namespace nearkin::io {
namespace {

namespace fs = std::filesystem;

std::string display_name(const fs::path& path) {
  return path == "-" ? "standard input" : path.string();
}

bool is_stored_as(Format format, Storage storage) {
  return format != Format::automatic && format_of(format).storage == storage;
}

// Looks past the extension of a compressed file. ".txt" could be anything.
Format format_of_name(const fs::path& path) {
  std::string extension = extension_of(path);
  if (extension == "gz" || extension == "bz2" || extension == "xz" || extension == "zst") {
    extension = extension_of(path.stem());
  }
  return extension == "txt" ? Format::automatic : format_of_extension(extension);
}

std::pair<Format, Match> best_match(bool is_text, std::string_view content) {
  std::pair best{Format::automatic, Match::no};
  for (std::size_t at = 0; at < formats().size(); ++at) {
    const FileFormat& format = formats()[at];
    const Match match = (format.storage == Storage::text) == is_text && format.match
                            ? format.match(content)
                            : Match::no;
    if (match > best.second) best = {static_cast<Format>(at + 1), match};
  }
  return best;
}

// A format without a signature shows only in that the file has the size which its header promises.
bool fits(const FileFormat& format, const Bytes& bytes) {
  try {
    return format.read(bytes, {.options = {.max_rows = 2}}).matrix.rows() > 0;
  } catch (const Fault&) {
    return false;
  }
}

[[noreturn]] void fail_on_binary(const Bytes& bytes) {
  std::vector<std::string> choices;
  for (const FileFormat& format : formats()) {
    if (format.storage == Storage::bare && fits(format, bytes)) {
      choices.push_back(option("format", format.name));
    }
  }
  if (choices.empty())
    fail_at(bytes.view.data() + bytes.view.find('\0'),
            "a NUL byte, so this is no text, and it is in no binary format that nearkin reads");
  fail("this is no text, and its size fits {}", fmt::join(choices, " or "));
}

// Past 2^53 the float64 that was parsed may not be the number that was written.
Matrix with_integers_as_int64(const Matrix& matrix) {
  const Values values = std::visit([](const auto& any) { return any.values; }, matrix.view());
  if (values.type != Scalar::float64) return matrix;
  const std::span wide(static_cast<const double*>(values.data), entries_of(matrix));
  const bool is_exact = std::ranges::all_of(wide, [](double x) { return std::abs(x) < 0x1p53; });
  return is_exact ? narrowed(matrix, Scalar::int64) : matrix;
}

// `use_columns`, for a format that reads all of its columns.
void keep_columns(Dataset& dataset, std::span<const std::string> words) {
  const auto* const dense = std::get_if<DenseView>(&dataset.matrix.view());
  if (dense == nullptr)
    fail("{} is for dense matrices, and this one is sparse", option("use_columns"));
  const std::vector<std::string> names = std::exchange(dataset.column_names, {});
  std::vector<std::int64_t> columns;
  for (const std::string& word : words) {
    columns.push_back(static_cast<std::int64_t>(find_column(word, names, dense->columns)));
    if (!names.empty()) dataset.column_names.push_back(names[columns.back()]);
  }
  const auto item_bytes = static_cast<std::int64_t>(size_of(dense->values.type));
  const auto copy = std::make_shared<Array<char>>(dense->rows * columns.size() * item_bytes);
  char* out = copy->data();
  for (std::int64_t row = 0; row < dense->rows; ++row) {
    for (const std::int64_t column : columns) {
      const std::int64_t at = row * dense->row_stride + column * dense->column_stride;
      out = std::copy_n(static_cast<const char*>(dense->values.data) + at * item_bytes, item_bytes,
                        out);
    }
  }
  dataset.matrix = {DenseView{{copy->data(), dense->values.type}, dense->rows, std::ssize(columns)},
                    copy};
}

void apply_shape_options(Dataset& dataset, const ReadOptions& options) {
  Matrix& matrix = dataset.matrix;
  if (options.columns && *options.columns != matrix.columns()) {
    if (!matrix.is_sparse() || *options.columns < matrix.columns()) {
      fail("it has {} columns, but {} says {}", matrix.columns(), option("columns"),
           *options.columns);
    }
    matrix = resized(matrix, matrix.rows(), *options.columns);
  }
  if (options.transpose) {
    matrix = transposed(matrix);
    std::swap(dataset.row_names, dataset.column_names);
    dataset.row_ids.reset();
    if (!options.id_column && is_stored_as(dataset.format, Storage::text))
      dataset.row_names.clear();
  }
  if (!matrix.is_sparse() && matrix.columns() == 0 && matrix.rows() > 0) fail("it has no columns");
  if (options.max_rows && *options.max_rows < matrix.rows()) {
    dataset.rows_left_out += matrix.rows() - *options.max_rows;
    matrix = resized(matrix, *options.max_rows, matrix.columns());
    if (!dataset.row_names.empty()) dataset.row_names.resize(matrix.rows());
  }
}

}  // namespace

Matrix resized(const Matrix& matrix, std::int64_t rows, std::int64_t columns) {
  MatrixView view = matrix.view();
  std::visit(
      [&](auto& any) {
        any.rows = rows;
        any.columns = columns;
      },
      view);
  return {view, matrix.owner()};
}

void with_place(const fs::path& path, const Bytes& bytes, const std::function<void()>& work) {
  try {
    work();
  } catch (const Fault& fault) {
    std::string place = display_name(path);
    if (fault.at() != nullptr) {
      place += fmt::format(":{}", 1 + count_bytes({bytes.view.data(), fault.at()}, '\n'));
    }
    throw Error(fmt::format("{}: {}", place, fault.what()));
  } catch (const std::bad_alloc&) {
    throw OutOfMemory(display_name(path) + ": there is not enough memory for this file");
  }
}

Source::Source(const fs::path& path, const ReadOptions& options) : path_(path) {
  with_place(path_, bytes_, [&] {
    files_ = find_shards(path_);
    if (files_.empty()) {
      bytes_ = load_file(path_, options.stop);
      recognize(options);
      if (bytes_.is_mapped && path_ != "-") files_ = {path_};
    } else if (options.format == Format::automatic || options.format == Format::parquet) {
      format_ = Format::parquet;
    } else {
      fail("only Parquet comes in shards; for {}, name a file", name_of(options.format));
    }
  });
}

Source::Source(fs::path path, Bytes content, const ReadOptions& options)
    : path_(std::move(path)), bytes_(std::move(content)) {
  with_place(path_, bytes_, [&] { recognize(options); });
}

void Source::recognize(const ReadOptions& options) {
  format_ = options.format != Format::automatic ? options.format : format_of_name(path_);
  unpack(options);
  recognize_binary(options);
  if (format_ != Format::automatic && !is_stored_as(format_, Storage::text)) return;
  if (is_binary(bytes_.view, options.encoding)) fail_on_binary(bytes_);
  bytes_ = as_text(bytes_, options.encoding);
  // Between colons, any numbers would pass for index:value pairs.
  if (options.delimiter == ':' && format_ == Format::automatic) format_ = Format::csv;
  if (options.format == Format::automatic && options.delimiter != ':') recognize_text();
}

std::string Source::name() const { return display_name(path_); }

// A count of 559,903 rows has the bytes that gzip starts with.
void Source::unpack(const ReadOptions& options) {
  if (!is_compressed(bytes_.view)) return;
  if (is_stored_as(format_, Storage::bare) && fits(format_of(format_), bytes_)) return;
  bytes_ = decompress(bytes_, options.stop);
}

void Source::recognize_binary(const ReadOptions& options) {
  const bool is_bare = is_stored_as(format_, Storage::bare);
  const auto [format, match] = best_match(/*is_text=*/false, bytes_.view);
  if (match == Match::certain) {
    if (options.format == Format::automatic && !is_bare) format_ = format;
  } else if (const char* const advice = advice_on_foreign(bytes_.view, options)) {
    if (!is_bare || !fits(format_of(format_), bytes_)) fail("{}", advice);
  }
}

// Text that looks like nothing else is delimited.
void Source::recognize_text() {
  const auto [format, match] = best_match(/*is_text=*/true, bytes_.view);
  const bool is_named = format_ != Format::automatic;
  if (match == Match::certain || (match == Match::likely && !is_named)) format_ = format;
  if (format_ == Format::automatic) format_ = Format::csv;
  if (format_ != format && match == (is_named ? Match::likely : Match::maybe)) {
    fail("this may be {} or {}; say which with {} or {}", format_of(format_).description,
         format_of(format).description, option("format", name_of(format_)),
         option("format", name_of(format)));
  }
}

Dataset Source::parse(Request request) const {
  const FileFormat& format = format_of(format_);
  const bool is_text = format.storage == Storage::text;
  request.files = files_;
  Dataset dataset;
  with_place(path_, bytes_, [&] {
    format.require();
    dataset = format.read(bytes_, request);
    dataset.format = format_;
    if (dataset.matrix.rows() == 0 &&
        (is_text || format.storage == Storage::external || bytes_.view.empty())) {
      throw NoRows(name() + ": the file has 0 rows of numbers");
    }
    // Only parsing tells which lines are rows.
    if (is_text && request.options.count_rows && dataset.matrix.rows() == request.max_rows()) {
      ReadOptions all = request.options;
      all.max_rows.reset();
      dataset.rows_left_out = format.read(bytes_, {all}).matrix.rows() - dataset.matrix.rows();
    }
    // Delimited text tells integers by their spelling, and the other text formats by their value.
    if (request.is_array && is_text && format_ != Format::csv) {
      dataset.matrix = with_integers_as_int64(dataset.matrix);
    }
    const std::vector<std::string>& used = request.options.use_columns;
    if (!used.empty() && !obeys(format, "use_columns")) keep_columns(dataset, used);
    apply_shape_options(dataset, request.options);
  });
  for (std::string& note : dataset.notes) note = fmt::format("{}: {}", name(), note);
  return dataset;
}

}  // namespace nearkin::io
