#include "corpus/rows.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <atomic>
#include <cmath>
#include <cstring>

#include "platform/clones.hpp"
#include "platform/parallel_sort.hpp"
#include "platform/prefix.hpp"
#include "platform/scalar.hpp"
#include "platform/tidy_row.hpp"
#include "platform/unaligned.hpp"

namespace nearkin {
namespace {

constexpr std::int64_t kGrainRows = 4096;

NEARKIN_VECTOR_CLONES void widen_floats(const Unaligned<float>* source, std::int64_t count,
                                        double* __restrict target) {
  for (std::int64_t at = 0; at < count; ++at) target[at] = source[at].value;
}

template <class Target>
void read_strided(const Rows& rows, std::int64_t row, Target* target) {
  if (rows.is_packed) {
    const std::span<const std::uint8_t> bits = rows.bits_of(row);
    for (std::int64_t column = 0; column < rows.columns; ++column)
      target[column] = bits[column / 8] >> (7 - column % 8) & 1;
    return;
  }
  const DenseView& dense = rows.dense;
  visit_values({nullptr, dense.values.type}, [&]<class T>(const T* /*tag*/) {
    const auto* values = static_cast<const Unaligned<T>*>(dense.values.data);
    for (std::int64_t column = 0; column < dense.columns; ++column) {
      const T value = values[row * dense.row_stride + column * dense.column_stride].value;
      if (!widens_exactly(value)) refuse_integer(rows.name, row, column);
      target[column] = static_cast<Target>(static_cast<double>(value));
    }
  });
}

void copy_bytes(const Rows& rows, std::int64_t row, void* target) {
  std::copy_n(static_cast<const std::byte*>(rows.address(row)),
              rows.length(row) * rows.value_bytes(), static_cast<std::byte*>(target));
}

// Calls `visit(row, entries)` with the checked non-zeros of each row.
template <class Visit>
void for_each_tidy_row(const MatrixView& view, const std::string& name, const Visit& visit) {
  parallel_for(rows_of(view), kGrainRows, [&](std::int64_t begin, std::int64_t end) {
    TidyRow tidy;
    for (std::int64_t row = begin; row < end; ++row) {
      if (const auto column = tidy.read(view, row)) refuse_integer(name, row, *column);
      tidy.drop_zeros();
      for (std::size_t at = 0; const std::int64_t column : tidy.columns) {
        if (column < 0 || column >= columns_of(view)) {
          throw Error(
              fmt::format("row {} of {} has an entry in column {}, but there are {} columns", row,
                          name, column, columns_of(view)));
        }
        if (const double value = tidy.values[at++]; !std::isfinite(value))
          refuse_value(name, row, column, value);
      }
      visit(row, tidy);
    }
  });
}

template <class Target, class Source>
const Target* keep_converted(Rows& rows, const Source* source, std::int64_t count) {
  Target* target = rows.keep(Array<Target>(count));
  parallel_for(count, 1 << 15, [&](std::int64_t begin, std::int64_t end) {
    std::transform(source + begin, source + end, target + begin,
                   [](Source value) { return static_cast<Target>(value); });
  });
  return target;
}

// Whether the entries can be used where they are. Values that are not finite are found later.
template <class Index, class Value>
bool is_tidy(const CsrView& csr, const Index* indices, const Value* values) {
  std::atomic<bool> tidy = true;
  parallel_for(csr.rows, kGrainRows, [&](std::int64_t begin, std::int64_t end) {
    bool good = true;
    for (std::int64_t row = begin; row < end; ++row) {
      std::int64_t previous = -1;
      const std::int64_t last = index_at(csr.offsets, row + 1);
      for (std::int64_t at = index_at(csr.offsets, row); at < last; ++at) {
        good &= (indices[at] > previous) & (values[at] != 0);
        previous = indices[at];
      }
      good &= previous < csr.columns;
    }
    if (!good) tidy = false;
  });
  return tidy;
}

bool borrow_if_tidy(const CsrView& csr, const ColumnIds& ids, Rows& rows) {
  if (!ids.is_identity() || csr.columns >= kNoColumn) return false;
  if (csr.values.type != Scalar::float32 && csr.values.type != Scalar::float64) return false;
  rows.is_float64 = csr.values.type == Scalar::float64;
  const auto check = [&](const auto* indices) {
    return rows.is_float64 ? is_tidy(csr, indices, static_cast<const double*>(csr.values.data))
                           : is_tidy(csr, indices, static_cast<const float*>(csr.values.data));
  };
  if (csr.indices.type == Scalar::int32) {
    rows.ids = static_cast<const int*>(csr.indices.data);
    if (!check(rows.ids)) return false;
  } else {
    const auto* wide = static_cast<const std::int64_t*>(csr.indices.data);
    if (!check(wide)) return false;
    rows.ids = keep_converted<int>(rows, wide, index_at(csr.offsets, csr.rows));
  }
  rows.values = csr.values.data;
  if (csr.offsets.type == Scalar::int64) {
    rows.offsets = static_cast<const std::int64_t*>(csr.offsets.data);
  } else {
    const auto* narrow = static_cast<const std::int32_t*>(csr.offsets.data);
    rows.offsets = keep_converted<std::int64_t>(rows, narrow, csr.rows + 1);
  }
  return true;
}

void check_csr(const CsrView& csr, const std::string& name) {
  for (const Values& part : {csr.offsets, csr.indices}) {
    if (part.type != Scalar::int32 && part.type != Scalar::int64) {
      throw Error(fmt::format("the offsets and indices of {} must be int32 or int64", name));
    }
  }
  if (csr.offsets.data == nullptr) throw Error(fmt::format("the offsets of {} are null", name));
  if (csr.location.memory != Memory::host) return;
  const Array<int> falls = indices_where(csr.rows + 1, [&](std::int64_t row) {
    return index_at(csr.offsets, row) < (row == 0 ? 0 : index_at(csr.offsets, row - 1));
  });
  if (!falls.empty()) throw Error(fmt::format("the offsets of {} fall at row {}", name, falls[0]));
  if (index_at(csr.offsets, csr.rows) > 0 &&
      (csr.indices.data == nullptr || csr.values.data == nullptr)) {
    throw Error(fmt::format("the indices or values of {} are null", name));
  }
}

}  // namespace

ColumnIds::ColumnIds(const CsrView& corpus) {
  const std::int64_t first = index_at(corpus.offsets, 0);
  const std::int64_t entries = index_at(corpus.offsets, corpus.rows) - first;
  if (corpus.columns <= std::clamp<std::int64_t>(entries / 4, 1 << 16, 1 << 30)) {
    limit_ = static_cast<int>(corpus.columns);
    return;
  }
  Array<std::int64_t> columns(entries + 1);
  parallel_each(entries, 1 << 15,
                [&](std::int64_t at) { columns[at] = index_at(corpus.indices, first + at); });
  columns.back() = 0;  // So that it is never empty.
  parallel_sort(columns);
  known_.assign(columns.begin(), std::unique(columns.begin(), columns.end()));
  if (known_.size() >= kNoColumn / 2) throw Error("the data uses more than 2^30 different columns");
  limit_ = static_cast<int>(2 * known_.size());
}

int ColumnIds::id_of(std::int64_t column) const {
  if (is_identity()) return static_cast<int>(std::min<std::int64_t>(column, kNoColumn - 1));
  const auto found = std::ranges::lower_bound(known_, column);
  const bool is_known = found != known_.end() && *found == column;
  return static_cast<int>(2 * (found - known_.begin())) + (is_known ? 1 : 0);
}

std::int64_t Rows::column_at(std::int64_t row, std::int64_t at) const {
  if (!is_sparse) return at;
  TidyRow tidy;
  static_cast<void>(tidy.read(source, row));  // It has been checked.
  tidy.drop_zeros();
  return tidy.columns[at];
}

bool Rows::is_addressable() const {
  return is_sparse || (!is_packed && dense.column_stride == 1 &&
                       dense.values.type == widened(dense.values.type));
}

const void* Rows::address(std::int64_t row) const {
  const auto bytes = static_cast<std::int64_t>(value_bytes());
  return is_sparse
             ? static_cast<const std::byte*>(values) + offsets[row] * bytes
             : static_cast<const std::byte*>(dense.values.data) + row * dense.row_stride * bytes;
}

void Rows::read(std::int64_t row, double* target) const {
  if (!is_addressable()) {
    read_strided(*this, row, target);
  } else if (is_float64) {
    copy_bytes(*this, row, target);
  } else {
    widen_floats(static_cast<const Unaligned<float>*>(address(row)), length(row), target);
  }
}

void Rows::copy(std::int64_t row, void* target) const {
  if (is_addressable()) {
    copy_bytes(*this, row, target);
  } else if (is_float64) {
    read_strided(*this, row, static_cast<double*>(target));
  } else {
    read_strided(*this, row, static_cast<float*>(target));
  }
}

void check_view(const MatrixView& view, const std::string& name) {
  const std::int64_t rows = rows_of(view);
  if (rows < 0 || columns_of(view) < 0)
    throw Error(fmt::format("the shape of {} is negative", name));
  if (rows > kMaxRows) {
    throw Error(fmt::format("{} rows in {} are more than the limit of {}", rows, name, kMaxRows));
  }
  if (const auto* csr = std::get_if<CsrView>(&view)) {
    check_csr(*csr, name);
  } else if (columns_of(view) > kMaxRows) {
    throw Error(fmt::format("a dense matrix can have at most {} columns", kMaxRows));
  } else if (rows > 0 && columns_of(view) > 0 && std::get<DenseView>(view).values.data == nullptr) {
    throw Error(fmt::format("the values of {} are null", name));
  }
}

Rows dense_rows(const MatrixView& view, std::int64_t columns, std::string name) {
  Rows rows;
  rows.name = std::move(name);
  rows.count = rows_of(view);
  rows.columns = columns;
  if (const auto* dense = std::get_if<DenseView>(&view)) {
    rows.dense = *dense;
  } else {
    double* values = rows.keep(Array<double>(rows.count * columns, 0.0));
    for_each_tidy_row(view, rows.name, [&](std::int64_t row, const TidyRow& tidy) {
      for (std::size_t at = 0; at < tidy.values.size(); ++at)
        values[row * columns + tidy.columns[at]] = tidy.values[at];
    });
    rows.dense = {.values = values, .rows = rows.count, .columns = columns};
  }
  rows.is_float64 = widened(rows.dense.values.type) == Scalar::float64;
  return rows;
}

Rows sparse_rows(const MatrixView& view, const ColumnIds& ids, std::string name) {
  Rows rows;
  rows.name = std::move(name);
  rows.count = rows_of(view);
  rows.columns = columns_of(view);
  rows.is_sparse = true;
  rows.source = view;
  const auto* csr = std::get_if<CsrView>(&view);
  if (csr != nullptr && borrow_if_tidy(*csr, ids, rows)) return rows;

  Array<std::int64_t> lengths(rows.count);
  for_each_tidy_row(view, rows.name, [&](std::int64_t row, const TidyRow& tidy) {
    lengths[row] = std::ssize(tidy.values);
  });
  const std::int64_t* offsets =
      rows.keep(offsets_of(rows.count, [&](std::int64_t row) { return lengths[row]; }));
  int* tidy_ids = rows.keep(Array<int>(offsets[rows.count]));
  double* values = rows.keep(Array<double>(offsets[rows.count]));
  for_each_tidy_row(view, rows.name, [&](std::int64_t row, const TidyRow& tidy) {
    std::ranges::transform(tidy.columns, tidy_ids + offsets[row],
                           [&](std::int64_t column) { return ids.id_of(column); });
    std::ranges::copy(tidy.values, values + offsets[row]);
  });
  rows.is_float64 = true;
  rows.offsets = offsets;
  rows.ids = tidy_ids;
  rows.values = values;
  return rows;
}

void refuse_integer(const std::string& name, std::int64_t row, std::int64_t column) {
  throw Error(fmt::format("row {}, column {} of {} is an integer too large for float64 to hold",
                          row, column, name));
}

void refuse_value(const std::string& name, std::int64_t row, std::int64_t column, double value) {
  throw Error(fmt::format("row {}, column {} of {} is {}; distances need finite values", row,
                          column, name, std::isnan(value) ? "NaN" : "infinite"));
}

}  // namespace nearkin
