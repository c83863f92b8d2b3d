#include "corpus/coordinates.hpp"

#include "corpus/row_math.hpp"

namespace nearkin {

void Coordinates::read(int row, std::span<const double> centre, std::span<double> values) const {
  if (has(metric, kSphere)) {
    const bool in_degrees = has(metric, kDegrees);
    rows.read(row, values.data());
    return point_of_site({values[0], values[1], cosine_of(values[0], in_degrees)}, in_degrees,
                         values.data());
  }
  // Only unit rows need their facts, which would be one more miss of the cache.
  const RowFacts own = uses_unit_rows(metric) ? facts[row] : RowFacts{};
  const double factor = unit_factor(metric, own.norm);
  if (rows.is_sparse) {
    std::ranges::fill(values, 0);
    for (SparseRow entry = rows.sparse_row(row); entry.at < entry.end; ++entry.at) {
      values[next_column(entry)] = value_at(entry.values, entry.is_float64, entry.at);
    }
  } else if (rows.is_addressable() && !rows.is_float64) {
    const auto* floats = static_cast<const Unaligned<float>*>(rows.address(row));
    return floats_to_coordinates(floats, metric, own.mean, factor, centre, values);
  } else {
    rows.read(row, values.data());
  }
  to_coordinates(metric, own.mean, factor, centre, values);
}

}  // namespace nearkin
