#include "io/tables.hpp"

#include <algorithm>
#include <array>
#include <cstring>

#include "io/formats.hpp"
#include "io/npy.hpp"
#include "io/readers.hpp"
#include "io/rows.hpp"
#include "platform/numbers.hpp"
#include "platform/parallel.hpp"
#include "platform/scalar.hpp"

namespace nearkin {
namespace io {
namespace {

// In the order of `Content`.
constexpr std::array<std::string_view, 6> kExtensions{
    ".npy .npz .svm .libsvm .svmlight .mtx .mm .csv .tsv .txt .fvecs .ivecs .bvecs .fbin .ibin "
    ".u8bin .i8bin .csr",
    ".npy .txt .tsv .csv",
    ".txt .tsv .csv .npy .ivecs",
    ".txt .tsv .csv .npy .fvecs",
    ".npz .mtx .tsv .txt .csv .ibin",
    ".npz .mtx .tsv .txt .csv"};
constexpr std::array kContents{"a matrix",
                               "an array",
                               "a table of indices",
                               "a table of distances",
                               "a graph",
                               "the result of a radius search"};

// A sparse matrix with hashed columns would fill any disk.
constexpr std::int64_t kMostDenseColumns = std::int64_t{1} << 24;

void write_text_rows(OutputFile& file, const MatrixView& matrix, Conversion conversion) {
  const char separator = separator_of(file);
  const std::int64_t columns = columns_of(matrix);
  const auto* const dense = conversion.round ? nullptr : std::get_if<DenseView>(&matrix);
  const auto format = [&](std::int64_t begin, std::int64_t end, Buffer& out) {
    const auto append_row = [&](const auto* row, std::int64_t stride) {
      for (std::int64_t at = 0; at < columns; ++at) {
        out.append_number(row[at * stride], at + 1 < columns ? separator : '\n');
      }
    };
    std::vector<double> values(columns);
    for (std::int64_t row = begin; row < end; ++row) {
      // 64-bit integers keep every digit.
      if (dense != nullptr && dense->values.type == Scalar::int64) {
        append_row(static_cast<const std::int64_t*>(dense->values.data) + row * dense->row_stride,
                   dense->column_stride);
      } else if (dense != nullptr && dense->values.type == Scalar::uint64) {
        append_row(static_cast<const std::uint64_t*>(dense->values.data) + row * dense->row_stride,
                   dense->column_stride);
      } else {
        read_dense_row(matrix, row, values);
        conversion.apply(values, nullptr);
        append_row(values.data(), 1);
      }
    }
  };
  write_rows(file, rows_of(matrix), rows_of(matrix) * columns, format);
}

void copy_row(const DenseView& dense, std::int64_t row, char* out) {
  visit_values(dense.values, [&](const auto* values) {
    for (std::int64_t at = 0; at < dense.columns; ++at, out += sizeof *values) {
      std::memcpy(out, values + row * dense.row_stride + at * dense.column_stride, sizeof *values);
    }
  });
}

}  // namespace

void write_rows(OutputFile& file, std::int64_t rows, std::int64_t entries,
                const std::function<void(std::int64_t, std::int64_t, Buffer&)>& format) {
  constexpr std::int64_t kEntriesPerRun = 1 << 15;
  if (rows == 0) return;
  const std::int64_t run = ceil_div(kEntriesPerRun, entries / rows + 1);
  const std::int64_t runs = std::min<std::int64_t>(4 * current_threads(), ceil_div(rows, run));
  // While one batch of runs is formatted, task 0 writes the one before.
  std::vector<Buffer> filling(runs);
  std::vector<Buffer> full(runs);
  const auto write_full = [&] {
    for (Buffer& buffer : full) {
      file.write(buffer.view());
      buffer.clear();
    }
  };
  for (std::int64_t first = 0; first < rows; first += runs * run) {
    parallel_for(runs + 1, 1, [&](std::int64_t task, std::int64_t /*end*/) {
      const std::int64_t begin = first + (task - 1) * run;
      if (task == 0) {
        write_full();
      } else if (begin < rows) {
        Buffer local = std::move(filling[task - 1]);  // Neighbours would share a cache line.
        format(begin, std::min(begin + run, rows), local);
        filling[task - 1] = std::move(local);
      }
    });
    std::swap(filling, full);
  }
  write_full();
}

void with_format(OutputFile& file, Content content, const WriteOptions& options,
                 const std::function<void(Format)>& write) {
  check_extension(file.path(), content);
  const Format format = format_of_extension(extension_of(file.path()));
  try {
    with_threads(options.threads, [&] {
      with_place(file.path(), {},
                 [&] { write(format == Format::automatic ? Format::csv : format); });
    });
  } catch (...) {
    file.discard();
    throw;
  }
}

char separator_of(const OutputFile& file) {
  return extension_of(file.path()) == "csv" ? ',' : '\t';
}

void Conversion::apply(std::span<double> values, void* out) const {
  for (std::size_t at = 0; round && at < values.size(); ++at) {
    float rounded = 0;
    if (narrow(values.subspan(at, 1), Scalar::float32, true, &rounded) != nullptr) {
      fail("{} is too large for float32", values[at]);
    }
    values[at] = rounded;
  }
  if (const double* misfit = out != nullptr ? narrow(values, type, false, out) : nullptr) {
    fail("this format stores {}, which cannot hold {} exactly; {}", name_of(type), *misfit,
         type == Scalar::float32 ? "round with --dtype float32" : "choose another format");
  }
}

void write_binary_rows(OutputFile& file, const MatrixView& matrix, Conversion conversion,
                       bool with_lengths) {
  const std::int64_t columns = columns_of(matrix);
  const auto* const dense = std::get_if<DenseView>(&matrix);
  const bool as_it_is = dense != nullptr && dense->values.type == conversion.type &&
                        (!conversion.round || conversion.type == Scalar::float32);
  const auto format = [&](std::int64_t begin, std::int64_t end, Buffer& out) {
    const auto length = static_cast<std::int32_t>(columns);
    std::vector<double> values(columns);
    for (std::int64_t row = begin; row < end; ++row) {
      if (with_lengths) std::memcpy(out.extend(sizeof length), &length, sizeof length);
      char* const place = out.extend(columns * size_of(conversion.type));
      if (as_it_is) {
        copy_row(*dense, row, place);
      } else {
        read_dense_row(matrix, row, values);
        conversion.apply(values, place);
      }
    }
  };
  write_rows(file, rows_of(matrix), rows_of(matrix) * columns, format);
}

void write_table(OutputFile& file, Format format, const MatrixView& matrix, Conversion conversion) {
  const std::array shape{rows_of(matrix), columns_of(matrix)};
  if (std::holds_alternative<CsrView>(matrix) && shape[1] > kMostDenseColumns) {
    fail("{} columns are past the limit of {} for making a matrix dense; write .npz, .svm or .mtx",
         shape[1], kMostDenseColumns);
  }
  if (shape[1] == 0 && format != Format::npy) fail("this format cannot hold rows without columns");
  if (format == Format::csv) {
    write_text_rows(file, matrix, conversion);
  } else if (format == Format::npy) {
    file.write(npy_header(npy_descr(conversion.type), shape));
    write_binary_rows(file, matrix, conversion);
  } else {
    if (std::ranges::max(shape) > INT32_MAX) fail("the matrix is too large for this format");
    const bool is_vecs = format <= Format::bvecs;
    const std::array header{static_cast<std::int32_t>(shape[0]),
                            static_cast<std::int32_t>(shape[1])};
    if (!is_vecs) write_bytes(file, std::span(header));
    write_binary_rows(file, matrix, {stored_type(format), conversion.round}, is_vecs);
  }
}

}  // namespace io

void check_extension(const std::filesystem::path& path, Content content) {
  const std::string extension = io::extension_of(path);
  const auto at = static_cast<std::size_t>(content);
  // Such as /dev/stdout. A matrix has no format that always suits it.
  if (extension.empty() && content != Content::matrix) return;
  if (fmt::format("{} ", io::kExtensions.at(at)).find("." + extension + " ") == std::string::npos) {
    throw UsageError(fmt::format("{}: the name of a file for {} must end in one of {}",
                                 path.string(), io::kContents.at(at), io::kExtensions.at(at)));
  }
}

}  // namespace nearkin
