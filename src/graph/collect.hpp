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
  void group_edges();
  // With any placeholders.
  std::span<Entry> list_at(std::int64_t position) const;

  const Side& side_;
  Store& store_;
  Metric metric_;
  bool include_self_;
  const Monitor& monitor_;
  bool is_sorted_;  // Short lists are put in order only as they are written.
  bool is_ragged_;
  mutable Array<Entry> edges_;
  Array<std::int64_t> edge_offsets_;  // By position.
};

}  // namespace nearkin
