// One row of any matrix in host memory, as a list of entries in float64.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "nearkin/matrix.hpp"

namespace nearkin {

// Rising columns, each once: the non-zeros of a dense row, or what a sparse one stores, with the
// entries of a repeated column summed in their order.
struct TidyRow {
  std::vector<std::int64_t> columns;
  std::vector<double> values;

  // Gives the column of an integer that float64 had to round, if there is one.
  [[nodiscard]] std::optional<std::int64_t> read(const MatrixView& matrix, std::int64_t row);
  void drop_zeros();

 private:
  void sort_and_sum();
};

}  // namespace nearkin
