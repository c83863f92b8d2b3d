// Turns a finished store into the caller's result.
#pragma once

#include "join/store.hpp"

namespace nearkin {

// Each row's neighbours in order. It uses up the store.
class Collector {
 public:
  Collector(const Side& side, Store& store, Metric metric, bool include_self,
            const Monitor& monitor);

  // Where each row's list starts, and where the last ends.
  Array<std::int64_t> offsets() const;
  void write(std::span<const std::int64_t> offsets, std::int64_t* indices, double* distances) const;

 private:
  void group_edges(Store& store);

  const Side& side_;
  Metric metric_;
  bool include_self_;
  const Monitor& monitor_;
  Array<Entry> edges_;
  Array<std::span<Entry>> lists_;  // By position.
};

}  // namespace nearkin
