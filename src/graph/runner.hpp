// Carries out a schedule on an executor.
#pragma once

#include "graph/checkpoint.hpp"
#include "graph/schedule.hpp"

namespace nearkin {

// What is compared with what. In a graph, `a` and `b` are the same, and so are the stores.
struct Pairing {
  const Side& a;
  Store& of_a;
  const Side& b;
  Store* of_b;  // Null in a search.

  bool is_graph() const { return &a == &b; }
  double pairs() const {
    return static_cast<double>(a.size()) * static_cast<double>(b.size()) / (is_graph() ? 2 : 1);
  }
};

using LoadedBlocks = std::vector<std::shared_ptr<const Block>>;

struct Run {
  Executor& executor;
  const Pairing& pairing;
  const Layout& layout;
  const LoadedBlocks& loaded_b;  // All the blocks of `b`, if an index has them loaded, or none.
  Checkpoint* checkpoint;
  Monitor& monitor;
};

// Afterwards the stores hold every list.
Tally run_joins(const Run& run);

}  // namespace nearkin
