// The neighbours that a job without a cap has found, in buckets of consecutive rows. The result can
// then be written bucket by bucket while their memory is given back, so the two barely overlap.
#pragma once

#include <mutex>
#include <span>
#include <vector>

#include "math/list.h"
#include "nearkin/array.hpp"

namespace nearkin {

class EdgeBuckets {
 public:
  using Bucket = std::vector<Array<Entry>>;

  // `order` gives the row at each position. If it is empty, positions are rows.
  EdgeBuckets(std::int64_t rows, std::span<const int> order);

  // Any thread may add edges, whose owners are positions.
  void add(std::span<const Entry> edges);
  std::span<const Bucket> buckets() const { return buckets_; }
  std::int64_t rows_per_bucket() const { return std::int64_t{1} << shift_; }
  std::int64_t row_at(int position) const { return order_.empty() ? position : order_[position]; }
  void release(std::size_t bucket);

 private:
  std::span<const int> order_;
  int shift_;
  std::vector<Bucket> buckets_;
  std::vector<std::mutex> mutexes_;  // One for each, since touching its new memory is slow.
};

}  // namespace nearkin
