// Turns what a caller says of a `Part` into what the engine takes.
#pragma once

#include <unordered_map>

#include "api/setup.hpp"

namespace nearkin {

// Numbers groups from 0, as they first come up in any of a job's parts.
using GroupNumbers = std::unordered_map<std::int64_t, int>;

// The arrays of `part` must outlive it, and it the use of its `input`.
class PartInput {
 public:
  PartInput(const Part& part, Metric metric, std::int64_t kept_copies, bool is_queries,
            GroupNumbers& numbers);
  PartInput(const PartInput&) = delete;
  PartInput& operator=(const PartInput&) = delete;

  Input input;
  Array<double> thresholds;  // As keys.
  Array<int> positions;      // Of an earlier order, or none.

 private:
  Array<std::int64_t> copy_labels_;
};

}  // namespace nearkin
