// Wide rows often vary in few directions. Their coordinates along those, with the norm of the rest
// as one more, are never further apart than the rows are. So these make a narrow sketch that the
// same filter can test first. docs/exactness.md has the proof.
#pragma once

#include "corpus/corpus.hpp"
#include "corpus/order/directions.hpp"
#include "corpus/sample.hpp"
#include "math/bound.h"

namespace nearkin {

class Projection {
 public:
  // Null where a projection would not pay.
  static std::shared_ptr<const Projection> find(const RowReader& read, std::int64_t rows,
                                                std::int64_t columns, int metric);
  // The working memory of `find`.
  static std::size_t bytes(std::int64_t rows, std::int64_t columns);

  // Of `vectors`, the last is zero, and the others are nearly orthonormal or zero.
  Projection(const FloatRows& vectors, std::vector<double> origin);

  int width() const { return static_cast<int>(directions_.count()); }
  // Writes `width()` prescaled coordinates for each row, and how far from the true ones they can
  // be.
  void apply(const Space& space, const Slice& rows, double* coordinates, double* errors) const;

 private:
  Directions directions_;
  std::vector<double> origin_;  // In place of the plan's centre.
  double relative_error_ = 0;
};

}  // namespace nearkin
