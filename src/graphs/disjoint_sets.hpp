#pragma once

#include <atomic>
#include <cstdint>
#include <numeric>
#include <utility>

#include "nearkin/array.hpp"

namespace nearkin {

// Union-find that any number of threads may use at once. A set's root is its lowest item, so the
// outcome does not depend on who comes first.
class DisjointSets {
 public:
  explicit DisjointSets(std::int64_t count) : parents_(count) {
    std::iota(parents_.begin(), parents_.end(), 0);
  }

  int find(int item) {
    for (int above = parent(item); above != item; above = parent(item)) {
      // An item that is no root never is one again, and any ancestor will do as its parent.
      const int next = parent(above);
      if (next != above) std::atomic_ref(parents_[item]).store(next, std::memory_order_relaxed);
      item = next;
    }
    return item;
  }

  // Whether the two were apart.
  bool unite(int a, int b) {
    while (true) {
      a = find(a);
      b = find(b);
      if (a == b) return false;
      if (a > b) std::swap(a, b);
      if (std::atomic_ref(parents_[b]).compare_exchange_strong(b, a)) return true;
    }
  }

 private:
  int parent(int item) { return std::atomic_ref(parents_[item]).load(std::memory_order_relaxed); }

  Array<int> parents_;
};

}  // namespace nearkin
