// Seeded test data. A seed gives the same numbers with every standard library.
#pragma once

#include <array>
#include <cstdint>
#include <initializer_list>
#include <vector>

#include "nearkin/graph.hpp"
#include "reference.hpp"
#include "table.hpp"

namespace nearkin::test {

// Those that take any rows.
inline constexpr std::array kMetrics{Metric::euclidean, Metric::sqeuclidean, Metric::cosine,
                                     Metric::dot,       Metric::correlation, Metric::jaccard,
                                     Metric::manhattan, Metric::chebyshev,   Metric::hamming};

inline bool can_be_quantized(Metric metric, bool is_sparse) {
  return !(metric == Metric::manhattan && is_sparse) && metric != Metric::chebyshev;
}

class Random {
 public:
  explicit Random(std::uint64_t seed) : state_(seed) {}

  // In [0, 1).
  double uniform();
  // Bell-shaped, with mean 0 and variance 1.
  double bell();
  std::int64_t below(std::int64_t limit);
  bool chance(double probability) { return uniform() < probability; }

  template <class T>
  T pick(std::initializer_list<T> choices) {
    return choices.begin()[below(std::ssize(choices))];
  }

 private:
  std::uint64_t state_;
};

// Each is hard for a filter in its own way.
enum class Kind : std::uint8_t {
  uniform,
  bell,
  // From 0 to 3, so that distances tie.
  counts,
  signed_counts,
  // A few distinct rows, the empty one among them.
  copies,
  // Rows that differ only in their last bits.
  near_copies,
  // Ordinary rows among constant and empty ones.
  constant_rows,
  far_from_origin,
  // One column near 1e9 beside columns near 1.
  huge_column,
  // A few rows 1e6 times as long as the rest.
  long_rows,
  // Row lengths from 1e-30 to 1e30.
  every_scale,
  tight_clusters,
  sorted_clusters,
  descending_line,
  // Spreads fall from column to column, as after a PCA.
  leading_columns,
  // 1% of the cells are -9999.
  sentinels,
};

inline constexpr int kNumKinds = static_cast<int>(Kind::sentinels) + 1;

const char* name_of(Kind kind);

struct Shape {
  std::int64_t rows;
  std::int64_t columns;
  // Roughly how many entries a row has, the low columns being the common ones. 0 fills them all.
  std::int64_t entries = 0;
};

Table draw(Kind kind, Shape shape, Random& random);
Table draw(Kind kind, Shape shape);

// Scales every row to length 1.
Table normalized(Table table);
// Spreads each column over many by a fixed linear map, and adds noise to all.
Table widened(const Table& table, std::int64_t columns, double noise);
// Rows of 0 and 1, in which each column is 1 with about this probability.
Table draw_bits(Shape shape, double probability, Random& random);
Table identity(std::int64_t rows);

// Labels of which no one has more than half of the rows, rounded up.
std::vector<std::int64_t> draw_groups(std::int64_t rows, Random& random);

// Sets the radius to a distance that occurs, so that some pair lies exactly on it.
void set_radius(Job& job, std::int64_t row, std::int64_t rank);

}  // namespace nearkin::test
