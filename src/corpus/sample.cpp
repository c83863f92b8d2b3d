#include "corpus/sample.hpp"

#include <algorithm>
#include <random>
#include <set>

#include "corpus/row_math.hpp"
#include "platform/parallel.hpp"

namespace nearkin {

std::vector<int> sample_rows(std::int64_t count, std::int64_t most) {
  const std::int64_t size = std::min(count, most);
  std::vector<int> rows(size);
  std::minstd_rand random(1);
  for (std::int64_t at = 0; at < size; ++at) {
    const std::int64_t first = at * count / size;
    const std::int64_t choices = (at + 1) * count / size - first;
    rows[at] = static_cast<int>(first + static_cast<std::int64_t>(random()) % choices);
  }
  return rows;
}

RowReader reader_of(const Rows& rows) {
  return [&rows](std::span<const int> chosen) {
    Array<double> values(chosen.size() * rows.columns);
    parallel_each(std::ssize(chosen), 1 + (1 << 14) / (rows.columns + 1), [&](std::int64_t at) {
      rows.read(chosen[at], values.data() + at * rows.columns);
    });
    return values;
  };
}

Sample::Sample(const RowReader& read, std::span<const int> chosen, std::int64_t columns, int metric)
    : values_(read(chosen)), columns_(columns) {
  parallel_each(std::ssize(chosen), 1 + (1 << 14) / (columns + 1), [&](std::int64_t at) {
    const std::span row = std::span(values_).subspan(at * columns, columns);
    // Rows that will be refused later must not upset the statistics now.
    for (double& value : row) value = std::abs(value) <= 1e70 ? value : 0;
    const RowFacts facts = dense_facts(metric, row);
    to_coordinates(metric, facts.mean, unit_factor(metric, facts.norm), {}, row);
  });
  const auto is_less = [&](std::int64_t a, std::int64_t b) {
    return std::ranges::lexicographical_compare((*this)[a], (*this)[b]);
  };
  std::set<std::int64_t, decltype(is_less)> seen(is_less);
  for (std::int64_t at = 0; at < std::ssize(chosen); ++at) {
    if (at != size_) std::ranges::copy((*this)[at], values_.begin() + size_ * columns);
    if (seen.insert(size_).second) ++size_;
  }
}

std::vector<double> Sample::middle() const {
  std::vector<double> centre(size_ > 0 ? columns_ : 0);
  const std::vector<int> rows = sample_rows(size_, 256);
  parallel_for(std::ssize(centre), 32, [&](std::int64_t begin, std::int64_t end) {
    std::vector<double> values(rows.size());
    const auto ranked = [&](std::int64_t rank) {
      std::ranges::nth_element(values, values.begin() + rank);
      return values[rank];
    };
    for (std::int64_t column = begin; column < end; ++column) {
      std::ranges::transform(rows, values.begin(), [&](int row) { return (*this)[row][column]; });
      const std::int64_t outliers = (std::ssize(rows) + 20) / 24;
      centre[column] = (ranked(outliers) + ranked(std::ssize(rows) - 1 - outliers)) / 2;
    }
  });
  return centre;
}

double Sample::usual_peak(std::span<const double> centre) const {
  std::vector<double> peaks;
  std::vector<double> values(columns_);
  for (const int row : sample_rows(size_, 63)) {
    std::ranges::copy((*this)[row], values.begin());
    to_coordinates(kSquares, 0, 1, centre, values);
    peaks.push_back(peak_of(values));
  }
  return usual_of(std::move(peaks));
}

double usual_of(std::vector<double> peaks) {
  std::erase(peaks, 0);
  if (peaks.empty()) return 1;
  const auto median = peaks.begin() + (std::ssize(peaks) - 1) / 2;
  std::ranges::nth_element(peaks, median);
  // Centring can leave far less than the least value that a row may peak at.
  return std::max(*median, 1e-100);
}

}  // namespace nearkin
