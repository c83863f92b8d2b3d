#include "table.hpp"

#include <array>
#include <bit>
#include <cmath>
#include <cstring>
#include <memory>
#include <type_traits>
#include <utility>

#include "platform/scalar.hpp"

namespace nearkin::test {
namespace {

// Stands where a view has no element. Reading it changes a distance.
constexpr double kPadding = 99;

struct Buffers {
  std::vector<std::byte> offsets;
  std::vector<std::byte> indices;
  std::vector<std::byte> values;
};

template <class T>
T narrow(double value) {
  if constexpr (std::is_same_v<T, Float16>) {
    if (value == 0) return {0};
    const auto magnitude = std::bit_cast<std::uint32_t>(std::abs(static_cast<float>(value)));
    const std::uint32_t sign = value < 0 ? 0x8000 : 0;
    return {static_cast<std::uint16_t>(sign | ((magnitude - (112U << 23)) >> 13))};
  } else {
    return static_cast<T>(value);
  }
}

template <class Number>
std::vector<std::byte> encode(const std::vector<Number>& numbers, Scalar type) {
  std::vector<std::byte> bytes(numbers.size() * size_of(type));
  visit_values(Values{nullptr, type}, [&]<class T>(const T* /*tag*/) {
    for (std::size_t at = 0; at < numbers.size(); ++at) {
      T value;
      if constexpr (std::is_integral_v<T>) {
        value = static_cast<T>(numbers[at]);
      } else {
        value = narrow<T>(static_cast<double>(numbers[at]));
      }
      std::memcpy(&bytes[at * sizeof(T)], &value, sizeof(T));
    }
  });
  return bytes;
}

Matrix store_dense(const Table& table, Storage storage, Scalar type) {
  DenseView view{.values = {}, .rows = table.size(), .columns = table.columns};
  std::int64_t count = view.rows * view.columns;
  std::int64_t first = 0;
  if (storage == Storage::column_major) {
    view.row_stride = 1;
    view.column_stride = view.rows;
  } else if (storage == Storage::padded) {
    view.row_stride = 2 * view.columns + 3;
    view.column_stride = 2;
    first = 1;
    count = first + view.rows * view.row_stride;
  } else if (storage == Storage::reversed && count > 0) {
    view.row_stride = -view.columns;
    view.column_stride = -1;
    first = count - 1;
  }

  std::vector<double> values(count, kPadding);
  for (std::int64_t row = 0; row < view.rows; ++row) {
    const auto cell = [&](std::int64_t column) -> double& {
      return values[first + row * view.row_stride + column * view.column_stride];
    };
    for (std::int64_t column = 0; column < view.columns; ++column) cell(column) = 0;
    for (const Entry& entry : table.rows[row]) cell(entry.column) = entry.value;
  }
  const auto owner = std::make_shared<const std::vector<std::byte>>(encode(values, type));
  view.values = {owner->data() + first * size_of(type), type};
  MatrixView stored = CsrView{};  // GCC warns of the bytes that the smaller view leaves unset.
  stored.emplace<DenseView>(view);
  return {stored, owner};
}

// The same row once its repeated columns are summed, in whichever order and precision.
Row untidy(const Row& row, std::int64_t columns) {
  Row entries{{.column = columns - 1, .value = 0}};
  if (row.empty() || row.front().column > 0) entries.insert(entries.end(), {{0, 1}, {0, -1}});
  for (const Entry& entry : row) {
    const bool split = entry.column % 2 == 0 && std::abs(entry.value) > 1e-30;
    const Entry piece{entry.column, split ? entry.value / 2 : entry.value};
    entries.insert(entries.begin(), piece);
    if (split) entries.push_back(piece);
  }
  return entries;
}

Matrix store_sparse(const Table& table, Storage storage, Scalar type) {
  std::vector<std::int64_t> offsets{0};
  std::vector<std::int64_t> indices;
  std::vector<double> values;
  for (const Row& row : table.rows) {
    for (const Entry& entry : storage == Storage::untidy_csr ? untidy(row, table.columns) : row) {
      indices.push_back(entry.column);
      values.push_back(entry.value);
    }
    offsets.push_back(std::ssize(values));
  }
  const Scalar index_type = storage == Storage::csr32 ? Scalar::int32 : Scalar::int64;
  const auto owner = std::make_shared<const Buffers>(
      Buffers{encode(offsets, index_type), encode(indices, index_type), encode(values, type)});
  return {CsrView{.offsets = {owner->offsets.data(), index_type},
                  .indices = {owner->indices.data(), index_type},
                  .values = {owner->values.data(), type},
                  .rows = table.size(),
                  .columns = table.columns},
          owner};
}

}  // namespace

Table table_of(const std::vector<std::vector<double>>& rows) {
  Table table;
  for (const std::vector<double>& values : rows) {
    table.columns = std::ssize(values);
    Row& row = table.rows.emplace_back();
    for (std::int64_t column = 0; column < table.columns; ++column) {
      if (values[column] != 0) row.push_back({column, values[column]});
    }
  }
  return table;
}

Table column_of(const std::vector<double>& values) {
  Table table{.columns = 1, .rows = {}};
  for (const double value : values) table.rows.push_back(value != 0 ? Row{{0, value}} : Row{});
  return table;
}

Input store(Table table, Storage storage, Scalar type) {
  if (type == Scalar::float32) {
    for (Row& row : table.rows) {
      for (Entry& entry : row) entry.value = static_cast<float>(entry.value);
      std::erase_if(row, [](const Entry& entry) { return entry.value == 0; });
    }
  }
  constexpr std::array kNames{"row_major", "column_major", "padded",    "reversed",
                              "csr32",     "csr64",        "untidy_csr"};
  std::string description = std::to_string(table.size()) + " x " + std::to_string(table.columns) +
                            " " + name_of(type) + " " + kNames[static_cast<int>(storage)];
  Matrix matrix = storage >= Storage::csr32 ? store_sparse(table, storage, type)
                                            : store_dense(table, storage, type);
  return {std::move(table), std::move(matrix), std::move(description)};
}

Input pack(Table table, Storage storage, Scalar type) {
  Table bytes{.columns = table.columns / 8, .rows = {}};
  for (const Row& row : table.rows) {
    Row& packed = bytes.rows.emplace_back();
    for (const Entry& entry : row) {
      if (packed.empty() || packed.back().column != entry.column / 8)
        packed.push_back({entry.column / 8, 0});
      packed.back().value += 128 >> entry.column % 8;
    }
  }
  const Input stored = store(std::move(bytes), storage, type);
  return {std::move(table), stored.matrix, stored.description + " packed"};
}

}  // namespace nearkin::test
