#include "io/sparse.hpp"

#include <algorithm>
#include <atomic>
#include <numeric>

#include "io/fault.hpp"
#include "io/rows.hpp"
#include "platform/parallel.hpp"
#include "platform/scalar.hpp"

namespace nearkin::io {
namespace {

constexpr std::int64_t kRowGrain = 4096;

// Copies `from`, whose rows may be untidy. Each row shrinks within its own room, then gaps close.
template <class Index>
Matrix tidy(const CsrView& from) {
  Array<std::int64_t> offsets(from.rows + 1);
  Array<Index> indices(entries_of(from));
  Array<double> values(indices.size());
  parallel_for(from.rows, kRowGrain, [&](std::int64_t begin, std::int64_t end) {
    SparseRow row;
    for (std::int64_t at = begin; at < end; ++at) {
      row.load(from, at);
      const std::int64_t first = index_at(from.offsets, at);
      std::ranges::copy(row.columns, indices.data() + first);
      std::ranges::copy(row.values, values.data() + first);
      offsets[at + 1] = std::ssize(row.values);
    }
  });
  offsets[0] = 0;
  for (std::int64_t at = 0; at < from.rows; ++at) {
    const std::int64_t first = index_at(from.offsets, at);
    if (first != offsets[at]) {
      std::copy_n(indices.data() + first, offsets[at + 1], indices.data() + offsets[at]);
      std::copy_n(values.data() + first, offsets[at + 1], values.data() + offsets[at]);
    }
    offsets[at + 1] += offsets[at];
  }
  indices.resize(offsets.back());
  values.resize(offsets.back());
  return Matrix::csr(from.columns, std::move(offsets), std::move(indices), std::move(values));
}

// Throws for an index outside the matrix.
bool has_rising_columns(const CsrView& csr) {
  std::atomic<bool> rises = true;
  parallel_each(csr.rows, kRowGrain, [&](std::int64_t row) {
    std::int64_t previous = -1;
    const std::int64_t last = index_at(csr.offsets, row + 1);
    for (std::int64_t at = index_at(csr.offsets, row); at < last; ++at) {
      const std::int64_t column = index_at(csr.indices, at);
      if (column < 0 || column >= csr.columns) {
        fail("index {} is outside the matrix, whose size there is {}", column, csr.columns);
      }
      if (column <= previous) rises.store(false, std::memory_order_relaxed);
      previous = column;
    }
  });
  return rises;
}

template <class Index>
Matrix group_by_row(const Triples& triples) {
  Array<std::int64_t> offsets(triples.rows + 2, 0);
  for (const std::int64_t row : triples.row) ++offsets[row + 2];
  std::partial_sum(offsets.begin(), offsets.end(), offsets.begin());
  Array<Index> indices(triples.row.size());
  Array<double> values(indices.size());
  for (std::size_t at = 0; at < indices.size(); ++at) {
    const std::int64_t place = offsets[triples.row[at] + 1]++;
    indices[place] = static_cast<Index>(triples.column[at]);
    values[place] = triples.value[at];
  }
  offsets.pop_back();
  return Matrix::csr(triples.columns, std::move(offsets), std::move(indices), std::move(values));
}

}  // namespace

Matrix compress(const Triples& triples, Scalar type) {
  const std::int64_t entries = std::ssize(triples.value);
  if (triples.rows - entries > kMostRowsBeyondEntries) {
    fail("it has {} rows for {} entries; the limit is {} more rows than entries", triples.rows,
         entries, kMostRowsBeyondEntries);
  }
  const Matrix grouped = triples.columns <= INT32_MAX ? group_by_row<std::int32_t>(triples)
                                                      : group_by_row<std::int64_t>(triples);
  return narrowed(checked_csr(grouped, entries), type);
}

Matrix checked_csr(const Matrix& matrix, std::int64_t entries) {
  const auto& csr = std::get<CsrView>(matrix.view());
  bool is_valid = index_at(csr.offsets, 0) == 0 && index_at(csr.offsets, csr.rows) <= entries;
  for (std::int64_t row = 0; row < csr.rows; ++row) {
    is_valid &= index_at(csr.offsets, row) <= index_at(csr.offsets, row + 1);
  }
  if (!is_valid) fail("the offsets do not rise from 0 to the number of entries, {}", entries);
  if (has_rising_columns(csr)) return matrix;
  return narrowed(csr.columns <= INT32_MAX ? tidy<std::int32_t>(csr) : tidy<std::int64_t>(csr),
                  csr.values.type);
}

Matrix transposed(const Matrix& matrix) {
  if (!matrix.is_sparse()) {
    auto dense = std::get<DenseView>(matrix.view());
    std::swap(dense.rows, dense.columns);
    std::swap(dense.row_stride, dense.column_stride);
    return {dense, matrix.owner()};
  }
  const auto& csr = std::get<CsrView>(matrix.view());
  Triples triples{.rows = csr.columns, .columns = csr.rows};
  triples.value.resize(entries_of(csr));
  triples.row.resize(triples.value.size());
  triples.column.resize(triples.value.size());
  widen(csr.values, triples.value);
  for (std::int64_t row = 0, at = 0; row < csr.rows; ++row) {
    for (const std::int64_t last = index_at(csr.offsets, row + 1); at < last; ++at) {
      triples.row[at] = index_at(csr.indices, at);
      triples.column[at] = row;
    }
  }
  return compress(triples, csr.values.type);
}

Matrix narrowed(const Matrix& matrix, Scalar type) {
  if (type == Scalar::float64) return matrix;
  struct Parts {
    Matrix original;
    Array<char> values;
  };
  MatrixView view = matrix.view();
  Values& values = std::visit([](auto& any) -> Values& { return any.values; }, view);
  const std::span wide(static_cast<const double*>(values.data), entries_of(view));
  auto parts = std::make_shared<Parts>(Parts{matrix, Array<char>(wide.size() * size_of(type))});
  if (narrow(wide, type, false, parts->values.data()) != nullptr) return matrix;
  values = {parts->values.data(), type};
  return {view, std::move(parts)};
}

}  // namespace nearkin::io
