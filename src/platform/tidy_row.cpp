#include "platform/tidy_row.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <numeric>

#include "platform/scalar.hpp"
#include "platform/unaligned.hpp"

namespace nearkin {
namespace {

// A dense row is passed over this many zeros at a time.
constexpr std::int64_t kRun = 8;

template <std::size_t kValueBytes>
bool are_zero(const void* run) {
  std::array<std::uint64_t, kValueBytes> words;
  std::memcpy(words.data(), run, kRun * kValueBytes);
  return std::reduce(words.begin(), words.end(), std::uint64_t{0}, std::bit_or()) == 0;
}

}  // namespace

std::optional<std::int64_t> TidyRow::read(const MatrixView& matrix, std::int64_t row) {
  const auto* csr = std::get_if<CsrView>(&matrix);
  const auto* dense = std::get_if<DenseView>(&matrix);
  const bool is_dense = dense != nullptr;
  const Values stored = is_dense ? dense->values : csr->values;
  const std::int64_t first = is_dense ? row * dense->row_stride : index_at(csr->offsets, row);
  const std::int64_t stride = is_dense ? dense->column_stride : 1;
  const std::int64_t length = is_dense ? dense->columns : index_at(csr->offsets, row + 1) - first;
  values.clear();
  columns.clear();
  std::optional<std::int64_t> rounded;
  visit_values({nullptr, stored.type}, [&]<class T>(const T* /*tag*/) {
    const auto* source = static_cast<const Unaligned<T>*>(stored.data) + first;
    for (std::int64_t begin = 0; begin < length; begin += kRun) {
      const std::int64_t end = std::min(begin + kRun, length);
      if (is_dense && stride == 1 && end - begin == kRun && are_zero<sizeof(T)>(source + begin))
        continue;
      for (std::int64_t at = begin; at < end; ++at) {
        const T value = source[at * stride].value;
        columns.push_back(is_dense ? at : index_at(csr->indices, first + at));
        values.push_back(static_cast<double>(value));
        if (!widens_exactly(value) && !rounded) rounded = columns.back();
      }
    }
  });
  if (is_dense) {
    drop_zeros();
  } else if (std::ranges::adjacent_find(columns, std::greater_equal()) != columns.end()) {
    sort_and_sum();
  }
  return rounded;
}

void TidyRow::drop_zeros() {
  std::size_t kept = 0;
  for (std::size_t at = 0; at < values.size(); ++at) {
    columns[kept] = columns[at];
    values[kept] = values[at];
    kept += values[at] != 0 ? 1 : 0;
  }
  columns.resize(kept);
  values.resize(kept);
}

void TidyRow::sort_and_sum() {
  std::vector<std::pair<std::int64_t, double>> entries(columns.size());
  for (std::size_t at = 0; at < columns.size(); ++at) entries[at] = {columns[at], values[at]};
  std::ranges::stable_sort(entries, {}, &std::pair<std::int64_t, double>::first);
  columns.clear();
  values.clear();
  for (const auto& [column, value] : entries) {
    if (!columns.empty() && columns.back() == column) {
      values.back() += value;
    } else {
      columns.push_back(column);
      values.push_back(value);
    }
  }
}

}  // namespace nearkin
