// Matrices and arrays, in the format that the extension names.

#include <array>
#include <numeric>

#include "io/fault.hpp"
#include "io/npy.hpp"
#include "io/rows.hpp"
#include "io/tables.hpp"
#include "platform/parallel.hpp"
#include "platform/scalar.hpp"

namespace nearkin {
namespace io {
namespace {

constexpr std::int64_t kRowGrain = 1024;

Conversion conversion_for(const MatrixView& matrix, const WriteOptions& options) {
  if (std::visit([](const auto& any) { return any.location.memory; }, matrix) != Memory::host) {
    throw UsageError("only a matrix in host memory can be written");
  }
  if (options.type && options.type != Scalar::float32 && options.type != Scalar::float64) {
    throw UsageError("--dtype must be float32 or float64");
  }
  return {options.type.value_or(type_of(matrix)), options.type == Scalar::float32};
}

// Calls `visit(row number, row)` for a range of rows.
template <class Visit>
void for_each_row(const MatrixView& matrix, std::int64_t begin, std::int64_t end, Visit visit) {
  SparseRow row;
  for (std::int64_t at = begin; at < end; ++at) {
    row.read(matrix, at);
    visit(at, row);
  }
}

// Where each `SparseRow` would start if they were laid end to end.
Array<std::int64_t> offsets_of(const MatrixView& matrix) {
  Array<std::int64_t> offsets(rows_of(matrix) + 1, 0);
  parallel_for(rows_of(matrix), kRowGrain, [&](std::int64_t begin, std::int64_t end) {
    for_each_row(matrix, begin, end, [&](std::int64_t at, const SparseRow& row) {
      offsets[at + 1] = std::ssize(row.values);
    });
  });
  std::partial_sum(offsets.begin(), offsets.end(), offsets.begin());
  return offsets;
}

template <class Index>
void write_compressed(OutputFile& file, Format format, const MatrixView& matrix,
                      Conversion conversion) {
  const Array<std::int64_t> offsets = offsets_of(matrix);
  const std::size_t item_bytes = size_of(conversion.type);
  Array<Index> indices(offsets.back());
  Array<char> values(offsets.back() * item_bytes);
  parallel_for(rows_of(matrix), kRowGrain, [&](std::int64_t begin, std::int64_t end) {
    for_each_row(matrix, begin, end, [&](std::int64_t at, SparseRow& row) {
      std::ranges::copy(row.columns, indices.data() + offsets[at]);
      conversion.apply(row.values, values.data() + offsets[at] * item_bytes);
    });
  });
  const std::array header{rows_of(matrix), columns_of(matrix), offsets.back()};
  if (format == Format::npz) {
    write_npz(
        file,
        {offsets.data(), indices.data(), {values.data(), conversion.type}, header[0], header[1]});
    return;
  }
  write_bytes(file, std::span(header));
  write_bytes(file, std::span(offsets));
  write_bytes(file, std::span(indices));
  write_bytes(file, std::span(values));
}

bool uses_last_column(const MatrixView& matrix) {
  SparseRow row;
  for (std::int64_t at = 0; at < rows_of(matrix); ++at) {
    row.read(matrix, at);
    if (!row.columns.empty() && row.columns.back() + 1 == columns_of(matrix)) return true;
  }
  return false;
}

// Every label is 0, and indices count from 1. The largest index is all that tells the width, so the
// first row gets a zero in the last column if no row has a value there.
void write_libsvm(OutputFile& file, const MatrixView& matrix, Conversion conversion) {
  const bool hides_width = columns_of(matrix) > 0 && !uses_last_column(matrix);
  const auto format = [&](std::int64_t begin, std::int64_t end, Buffer& out) {
    for_each_row(matrix, begin, end, [&](std::int64_t number, SparseRow& row) {
      if (number == 0 && hides_width) {
        row.columns.push_back(columns_of(matrix) - 1);
        row.values.push_back(0);
      }
      conversion.apply(row.values, nullptr);
      out.append(row.values.empty() ? "0\n" : "0 ");
      for (std::size_t at = 0; at < row.values.size(); ++at) {
        out.append_number(row.columns[at] + 1, ':');
        out.append_number(row.values[at], at + 1 < row.values.size() ? ' ' : '\n');
      }
    });
  };
  write_rows(file, rows_of(matrix), entries_of(matrix), format);
}

// Matrix Market's array form lists a column after a column.
void write_columns(OutputFile& file, const DenseView& dense, Conversion conversion) {
  file.write(
      fmt::format("%%MatrixMarket matrix array real general\n{} {}\n", dense.rows, dense.columns));
  const auto item_bytes = static_cast<std::int64_t>(size_of(dense.values.type));
  for (std::int64_t at = 0; at < dense.columns; ++at) {
    DenseView column = dense;
    column.columns = 1;
    column.values.data =
        static_cast<const char*>(dense.values.data) + at * dense.column_stride * item_bytes;
    write_table(file, Format::csv, column, conversion);
  }
}

}  // namespace

void write_coordinates(OutputFile& file, const MatrixView& matrix, Conversion conversion) {
  const std::int64_t entries = offsets_of(matrix).back();
  file.write(fmt::format("%%MatrixMarket matrix coordinate real general\n{} {} {}\n",
                         rows_of(matrix), columns_of(matrix), entries));
  const auto format = [&](std::int64_t begin, std::int64_t end, Buffer& out) {
    for_each_row(matrix, begin, end, [&](std::int64_t number, SparseRow& row) {
      conversion.apply(row.values, nullptr);
      for (std::size_t at = 0; at < row.values.size(); ++at) {
        out.append_number(number + 1, ' ');
        out.append_number(row.columns[at] + 1, ' ');
        out.append_number(row.values[at], '\n');
      }
    });
  };
  write_rows(file, rows_of(matrix), entries, format);
}

}  // namespace io

void write_matrix(OutputFile& file, const MatrixView& matrix, const WriteOptions& options) {
  io::Conversion conversion = io::conversion_for(matrix, options);
  const auto* const dense = std::get_if<DenseView>(&matrix);
  const bool is_narrow = columns_of(matrix) <= INT32_MAX;
  io::with_format(file, Content::matrix, options, [&](Format format) {
    // float16 is only ever copied, and SciPy has no sparse matrices of it.
    const bool is_copy = dense != nullptr && format == Format::npy;
    if (format == Format::csr || (conversion.type == Scalar::float16 && !is_copy)) {
      conversion.type = Scalar::float32;
    }
    if (format == Format::libsvm) {
      io::write_libsvm(file, matrix, conversion);
    } else if (format == Format::mtx && dense != nullptr) {
      io::write_columns(file, *dense, conversion);
    } else if (format == Format::mtx) {
      io::write_coordinates(file, matrix, conversion);
    } else if (format != Format::npz && format != Format::csr) {
      io::write_table(file, format, matrix, conversion);
    } else if (is_narrow) {
      io::write_compressed<std::int32_t>(file, format, matrix, conversion);
    } else if (format == Format::npz) {
      io::write_compressed<std::int64_t>(file, format, matrix, conversion);
    } else {
      io::fail("{} columns are too many for this format; write .npz", columns_of(matrix));
    }
  });
}

void write_array(OutputFile& file, Values values, std::int64_t count, const WriteOptions& options) {
  const DenseView column{.values = values, .rows = count, .columns = 1};
  const io::Conversion conversion = io::conversion_for(column, options);
  io::with_format(file, Content::array, options, [&](Format format) {
    if (format != Format::npy) {
      io::write_table(file, format, column, conversion);
      return;
    }
    file.write(io::npy_header(io::npy_descr(conversion.type), std::array{count}));
    if (conversion.type == values.type) {
      file.write({static_cast<const char*>(values.data), count * size_of(values.type)});
    } else {
      io::write_binary_rows(file, column, conversion);
    }
  });
}

}  // namespace nearkin
