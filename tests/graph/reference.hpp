// The judge of every test: all pairs, one at a time, in float64, by the documented definitions.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "nearkin/graph.hpp"
#include "table.hpp"

namespace nearkin::test {

// A graph of `corpus`, or with `queries` a search of it.
struct Job {
  Input corpus;
  std::optional<Input> queries = {};
  // Its `groups` are ignored in favour of the labels below.
  Options options = {};
  std::vector<std::int64_t> groups = {};
  std::vector<std::int64_t> query_groups = {};
  // Only the join functions take these.
  std::vector<double> thresholds = {};

  const Input& asking() const { return queries ? *queries : corpus; }
  std::string description() const;
};

// Calls `knn_graph` or `search`.
Neighbors run(const Job& job, Options options);

struct Neighbor {
  std::int64_t index;
  double distance;

  friend bool operator==(const Neighbor&, const Neighbor&) = default;
};

using List = std::vector<Neighbor>;

List list_of(const Neighbors& found, std::int64_t row);
// By (distance, index), and for `dot` by falling product.
void sort_list(List& list, Metric metric);
List reference_list(const Job& job, std::int64_t row);

// The first row in which two results differ in any byte, or "".
std::string difference(const Neighbors& found, const Neighbors& expected);

class Judge {
 public:
  // `job` must outlive the judge.
  explicit Judge(const Job& job);

  // What is wrong with `found`, or "".
  std::string fault_in(const Neighbors& found) const;

 private:
  struct Verdict {
    std::int64_t row;
    List list;
    // To every corpus row. Kept only where the reference is not exact to the bit.
    std::vector<double> distances;
  };

  bool nearly_agrees(const List& found, const Verdict& verdict) const;

  const Job& job_;
  std::vector<Verdict> verdicts_;
  // The CPU's exact route. It vouches for the bytes that the reference leaves open: the other rows
  // of a job so large that only a sample is judged, and the last bits of sparse correlation.
  std::optional<Neighbors> second_opinion_;
};

}  // namespace nearkin::test
