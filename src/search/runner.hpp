// Loads the blocks of a layout in turn, and traverses each pair of them.
#pragma once

#include "search/checkpoint.hpp"
#include "search/schedule.hpp"

namespace nearkin {

// What is compared with what. In a graph, `a` and `b` are the same, and so are the stores.
struct Pairing {
  const Corpus& a;
  Store& of_a;
  const Corpus& b;
  Store* of_b;  // Null in a search.

  bool is_graph() const { return &a == &b; }
  double pairs() const {
    return static_cast<double>(a.size()) * static_cast<double>(b.size()) / (is_graph() ? 2 : 1);
  }
};

struct LoadedBlocks {
  Cuts cuts;
  std::vector<std::shared_ptr<const Block>> blocks = {};
};

inline Slice slice_of(const Corpus& corpus, const Cuts& cuts, std::size_t block) {
  return {&corpus, cuts[block], cuts[block + 1] - cuts[block]};
}

struct Run {
  const Plan& plan;
  const Worker& worker;
  const Pairing& pairing;
  const Layout& layout;
  const LoadedBlocks* loaded_b;  // All the blocks of `b`, if an index has them loaded.
  Checkpoint* checkpoint;
  Monitor& monitor;
};

// Afterwards the stores hold every list.
Tally run_joins(const Run& run);

}  // namespace nearkin
