#include "io/writing.hpp"

#include <algorithm>
#include <cstring>
#include <numeric>

#include "platform/numbers.hpp"
#include "platform/parallel.hpp"
#include "platform/scalar.hpp"

namespace nearkin::io {
namespace {

constexpr std::int64_t kRowGrain = 1024;

void copy_row(const DenseView& dense, std::int64_t row, char* out) {
  visit_values(dense.values, [&](const auto* values) {
    for (std::int64_t at = 0; at < dense.columns; ++at, out += sizeof *values) {
      std::memcpy(out, values + row * dense.row_stride + at * dense.column_stride, sizeof *values);
    }
  });
}

template <class Index>
Matrix as_csr_with(const MatrixView& matrix, Conversion conversion) {
  const auto parts = std::make_shared<std::tuple<Array<std::int64_t>, Array<Index>, Array<char>>>();
  Array<std::int64_t>& offsets = std::get<0>(*parts) = offsets_of(matrix);
  const std::size_t item_bytes = size_of(conversion.type);
  Array<Index>& indices = std::get<1>(*parts) = Array<Index>(offsets.back());
  Array<char>& values = std::get<2>(*parts) = Array<char>(offsets.back() * item_bytes);
  parallel_for(rows_of(matrix), kRowGrain, [&](std::int64_t begin, std::int64_t end) {
    for_each_row(matrix, begin, end, [&](std::int64_t at, SparseRow& row) {
      std::ranges::copy(row.columns, indices.data() + offsets[at]);
      conversion.apply(row.values, values.data() + offsets[at] * item_bytes);
    });
  });
  return {CsrView{offsets.data(),
                  indices.data(),
                  {values.data(), conversion.type},
                  rows_of(matrix),
                  columns_of(matrix)},
          parts};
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
    parallel_each(runs + 1, 1, [&](std::int64_t task) {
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
         type == Scalar::float32 ? "round with " + option("dtype", "float32")
                                 : "choose another format");
  }
}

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

Matrix as_csr(const MatrixView& matrix, Conversion conversion) {
  return columns_of(matrix) <= INT32_MAX ? as_csr_with<std::int32_t>(matrix, conversion)
                                         : as_csr_with<std::int64_t>(matrix, conversion);
}

void check_dense_size(const MatrixView& matrix, bool needs_columns) {
  // A sparse matrix with hashed columns would fill any disk.
  constexpr std::int64_t kMostColumns = std::int64_t{1} << 24;
  const std::int64_t columns = columns_of(matrix);
  if (std::holds_alternative<CsrView>(matrix) && columns > kMostColumns) {
    fail("{} columns are past the limit of {} for making a matrix dense; write .npz, .svm or .mtx",
         columns, kMostColumns);
  }
  if (columns == 0 && needs_columns) fail("this format cannot hold rows without columns");
}

void append_binary_rows(Buffer& out, const MatrixView& matrix, std::int64_t begin, std::int64_t end,
                        Conversion conversion, bool with_lengths) {
  const std::int64_t columns = columns_of(matrix);
  const auto* const dense = std::get_if<DenseView>(&matrix);
  const bool as_it_is = dense != nullptr && dense->values.type == conversion.type &&
                        (!conversion.round || conversion.type == Scalar::float32);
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
}

void write_binary_rows(OutputFile& file, const MatrixView& matrix, Conversion conversion,
                       bool with_lengths) {
  write_rows(file, rows_of(matrix), rows_of(matrix) * columns_of(matrix),
             [&](std::int64_t begin, std::int64_t end, Buffer& out) {
               append_binary_rows(out, matrix, begin, end, conversion, with_lengths);
             });
}

DenseView table_of(const Neighbors& graph, Values values) {
  if (!graph.k) {
    throw UsageError(
        "the rows of a radius search differ in length, and fit no table; write an "
        "edge list, .npz or .mtx");
  }
  return {.values = values, .rows = graph.rows, .columns = *graph.k};
}

CsrView csr_of(const Neighbors& graph) {
  return {graph.offsets.data(), graph.indices.data(), graph.distances.data(), graph.rows,
          graph.corpus_rows};
}

}  // namespace nearkin::io
