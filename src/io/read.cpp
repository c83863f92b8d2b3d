// From a path to a dataset: load, tell the format, parse, and apply the options that all share.

#include <algorithm>
#include <cmath>

#include "io/formats.hpp"
#include "io/readers.hpp"
#include "io/rows.hpp"
#include "io/sparse.hpp"
#include "io/text.hpp"
#include "platform/parallel.hpp"

namespace nearkin {
namespace io {
namespace {

namespace fs = std::filesystem;

std::string display_name(const fs::path& path) {
  return path == "-" ? "standard input" : path.string();
}

Bytes load(const fs::path& path, const ReadOptions& options) {
  Bytes bytes;
  with_place(path, bytes, [&] { bytes = load_file(path, options.stop); });
  return bytes;
}

Dataset parse_as(Format format, const Bytes& bytes, const Request& request) {
  switch (format) {
    case Format::libsvm:
      return read_libsvm(bytes, request);
    case Format::mtx:
      return read_matrix_market(bytes, request);
    case Format::npy:
      return read_npy(bytes, request);
    case Format::npz:
      return read_npz(bytes, request);
    case Format::fvecs:
    case Format::ivecs:
    case Format::bvecs:
      return read_vecs(bytes, stored_type(format), request);
    case Format::fbin:
    case Format::ibin:
    case Format::u8bin:
    case Format::i8bin:
      return read_bin(bytes, stored_type(format));
    case Format::csr:
      return read_big_ann_csr(bytes);
    default:
      return read_delimited(bytes, request);
  }
}

// Only fewer rows, and only more columns of a sparse matrix.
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

// Past 2^53 the float64 that was parsed may not be the integer that was written.
Matrix with_integers_as_int64(const Matrix& matrix) {
  const Values values = std::visit([](const auto& any) { return any.values; }, matrix.view());
  const std::span wide(static_cast<const double*>(values.data), entries_of(matrix));
  const bool is_exact = std::ranges::all_of(wide, [](double x) { return std::abs(x) < 0x1p53; });
  return is_exact ? narrowed(matrix, Scalar::int64) : matrix;
}

void apply_shape_options(Dataset& dataset, const ReadOptions& options) {
  Matrix& matrix = dataset.matrix;
  if (options.columns && *options.columns != matrix.columns()) {
    if (!matrix.is_sparse() || *options.columns < matrix.columns()) {
      fail("it has {} columns, but --columns says {}", matrix.columns(), *options.columns);
    }
    matrix = resized(matrix, matrix.rows(), *options.columns);
  }
  if (options.transpose) {
    matrix = transposed(matrix);
    std::swap(dataset.row_names, dataset.column_names);
    if (!options.id_column) dataset.row_names.clear();
  }
  if (!matrix.is_sparse() && matrix.columns() == 0 && matrix.rows() > 0) fail("it has no columns");
  if (options.max_rows && *options.max_rows < matrix.rows()) {
    matrix = resized(matrix, *options.max_rows, matrix.columns());
    if (!dataset.row_names.empty()) dataset.row_names.resize(matrix.rows());
  }
}

void check_values(const ReadOptions& options) {
  if (options.max_rows.value_or(1) < 1) throw UsageError("--max-rows must be at least 1");
  if (options.columns.value_or(1) < 1) throw UsageError("--columns must be at least 1");
  if (options.index_base.value_or(0) != 0 && options.index_base != 1) {
    throw UsageError("--index-base must be 0 or 1");
  }
  if (options.decimal.value_or('.') != '.' && options.decimal != ',') {
    throw UsageError("--decimal must be point or comma");
  }
}

// An option that fits neither of a job's files would be ignored, and give a wrong result.
void check_options_apply(const ReadOptions& options, const Source& one, const Source& other) {
  const auto require = [&](bool is_set, const char* flag, Format format, const char* kind) {
    if (!is_set || one.format() == format || other.format() == format) return;
    throw UsageError(fmt::format("{} is for {}, but {} has the format {}", flag, kind, one.name(),
                                 name_of(one.format())));
  };
  require(!options.skip_columns.empty(), "--skip-columns", Format::csv, "delimited text");
  require(options.id_column.has_value(), "--id-column", Format::csv, "delimited text");
  require(options.header.has_value(), "--header", Format::csv, "delimited text");
  require(options.decimal.has_value(), "--decimal", Format::csv, "delimited text");
  require(options.index_base.has_value(), "--index-base", Format::libsvm, "LIBSVM text");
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
  for (const Dataset* dataset : {&a, &b}) {
    if (dataset->matrix.is_sparse() || dataset->matrix.columns() == width) continue;
    throw Error(fmt::format("{} has {} columns, but {} has {}", a_name, a.matrix.columns(), b_name,
                            b.matrix.columns()));
  }
  a.matrix = resized(a.matrix, a.matrix.rows(), width);
  b.matrix = resized(b.matrix, b.matrix.rows(), width);
}

}  // namespace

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

Source::Source(const fs::path& path, const ReadOptions& options)
    : Source(path, load(path, options), options) {}

Source::Source(const fs::path& path, Bytes content, const ReadOptions& options)
    : name_(display_name(path)), bytes_(std::move(content)), format_(options.format) {
  with_place(path, bytes_, [&] {
    if (!lacks_signature(format_of_extension(extension_of(path)))) {
      bytes_ = decompress(bytes_, options.stop);
    }
    if (format_ == Format::automatic) {
      format_ = format_of_name(path);
      const Format signed_as =
          lacks_signature(format_) ? format_ : format_of_signature(bytes_.view);
      if (signed_as != Format::automatic) format_ = signed_as;
    }
    if (format_ != Format::automatic && !is_text(format_)) return;
    bytes_ = as_text(bytes_);
    if (options.format != Format::automatic) return;
    // Read as anything else, the size line of Matrix Market would pass for a row.
    const Format look = format_of_text(bytes_.view);
    if (format_ == Format::automatic || look == Format::mtx) format_ = look;
    if (format_ == Format::automatic) {
      fail(
          "values such as 10:30 may be times or index:value pairs; say which with --format csv or "
          "--format libsvm");
    }
  });
}

Dataset Source::parse(const Request& request) const {
  Dataset dataset;
  with_place(name_, bytes_, [&] {
    dataset = parse_as(format_, bytes_, request);
    dataset.format = format_;
    if (dataset.matrix.rows() == 0 && (is_text(format_) || bytes_.view.empty())) {
      throw NoRows(name_ + ": the file has 0 rows of numbers");
    }
    if (request.is_array && (format_ == Format::libsvm || format_ == Format::mtx)) {
      dataset.matrix = with_integers_as_int64(dataset.matrix);
    }
    apply_shape_options(dataset, request.options);
  });
  for (std::string& note : dataset.notes) note = fmt::format("{}: {}", name_, note);
  return dataset;
}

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
    ReadOptions query_options = options;
    query_options.max_rows.reset();
    const io::Request query_request{.options = query_options, .is_compared = true};
    result.second = query_source.parse(query_request);
    ReadOptions corpus_options = options;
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
