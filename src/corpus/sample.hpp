// A few rows that stand for a matrix when a choice is made. A poor choice costs only time.
#pragma once

#include <functional>
#include <span>
#include <vector>

#include "corpus/rows.hpp"

namespace nearkin {

// The rows of `count` that make a sample of at most `most`: evenly spread, but in no rhythm.
std::vector<int> sample_rows(std::int64_t count, std::int64_t most);

// Gives the stored values of some dense rows, one row after another. They need not be checked.
using RowReader = std::function<Array<double>(std::span<const int>)>;

// For rows on the host, which must outlive it.
RowReader reader_of(const Rows& rows);

// The coordinates of dense rows. No two are equal, so that a run of copies, such as the zeros at
// the start of a file, has no more say than one row.
class Sample {
 public:
  Sample(const RowReader& read, std::span<const int> chosen, std::int64_t columns, int metric);

  std::int64_t size() const { return size_; }
  std::int64_t columns() const { return columns_; }
  std::span<const double> operator[](std::int64_t row) const {
    return std::span(values_).subspan(row * columns_, columns_);
  }
  // The middle of each column's range, less its outliers. It centres data far from the origin, and
  // gives data without negative values all 8 bits.
  std::vector<double> middle() const;
  // The median of the rows' largest coordinates about `centre`, which may be empty. It is not 0.
  double usual_peak(std::span<const double> centre) const;

 private:
  Array<double> values_;
  std::int64_t columns_;
  std::int64_t size_ = 0;
};

// The median of those that are not 0, or else 1.
double usual_of(std::vector<double> peaks);

}  // namespace nearkin
