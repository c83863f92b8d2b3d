// The host's copy of the neighbours found so far for the rows of one side, by position.
#pragma once

#include <algorithm>
#include <functional>
#include <mutex>
#include <optional>
#include <span>
#include <variant>
#include <vector>

#include "corpus/corpus.hpp"
#include "math/list.h"
#include "planner/plan.hpp"
#include "search/edges.hpp"
#include "search/monitor.hpp"

namespace nearkin {

// Lists of up to this size are put in order without a sort.
constexpr int kShortList = 32;

// Unlike other shortages of memory, smaller blocks do not cure it.
class ResultTooLarge : public OutOfMemory {
 public:
  using OutOfMemory::OutOfMemory;
};

inline constexpr auto is_nearer = [](const Entry& a, const Entry& b) {
  return comes_before(a.key, a.id, b);
};

// Takes some edges of a job without a cap. Any thread may call it.
using EdgeSink = std::function<void(std::span<const Entry>)>;

// The caller's tables, where they lie on the job's own device.
struct DeviceTables {
  std::int64_t* indices;
  double* distances;
  bool include_self;
};

// Takes the finished lists of consecutive positions. A long one is sorted, with the worst first.
using ListSink = std::function<void(std::int64_t first_position, std::span<const Entry> lists)>;

// Where a device may leave its finished lists, so that they need not pass through a store.
using Outlet = std::variant<DeviceTables, ListSink>;

class Store {
 public:
  // Without `own`, positions are rows.
  Store(const Goal& goal, Array<double> thresholds, const Monitor& monitor,
        const Corpus* own = nullptr);

  bool is_capped() const { return is_capped_; }
  // Entries per list. Without a cap a list is one placeholder, and neighbours are edges.
  int list_size() const { return list_size_; }
  std::int64_t size() const { return std::ssize(thresholds_); }
  std::size_t bytes() const { return size() * (sizeof(double) + list_size_ * sizeof(Entry)); }

  // The largest key that each list admits at the start.
  const double* thresholds(std::int64_t position) const { return thresholds_.data() + position; }
  // A list is undefined until `clear` or a back end has written it.
  Entry* list(std::int64_t position) { return entries_.data() + position * list_size_; }
  const Entry* list(std::int64_t position) const { return entries_.data() + position * list_size_; }
  void clear(std::int64_t begin, std::int64_t count);

  // For each leaf, at least the largest key that any of its lists admits.
  std::vector<double> leaf_cutoffs;
  // Sets those from the lists of whole leaves.
  void read_cutoffs(std::int64_t begin, std::int64_t count);

  // Any thread may add edges. Throws `OutOfMemory` before the result outgrows the machine.
  void add_edges(std::span<const Entry> found);
  // If it is set, it is asked once the edges are many, so that a hopeless job ends early.
  std::function<double()> expected_edges;
  EdgeBuckets edges;
  std::int64_t num_edges() const { return num_edges_; }
  EdgeSink sink;  // If set, it gets the edges, and none is stored.
  // If set, `Workspace::fetch` writes the lists there, and the store's stay undefined.
  std::optional<Outlet> outlet;

  // In a search, a byte for each row of the other side, or none. A 0 keeps it out of every list.
  std::span<const std::uint8_t> allowed;
  bool allows(int row) const { return allowed.empty() || allowed[row] != 0; }

 private:
  bool is_capped_;
  int list_size_;
  Array<double> thresholds_;
  Array<Entry> entries_;
  const Monitor& monitor_;

  std::mutex mutex_;
  std::int64_t num_edges_ = 0;
  std::size_t room_ = 0;
  double expected_bytes_ = 0;
};

// Throws `OutOfMemory` if a result of this size would not fit in the host's memory.
void check_result_fits(double bytes);

}  // namespace nearkin
