// Turns what a caller says of a `Part` into what the engine takes.
#pragma once

#include <unordered_map>

#include "api/setup.hpp"

namespace nearkin {

// Numbers groups from 0, as they first come up in any of a job's parts.
using GroupNumbers = std::unordered_map<std::int64_t, int>;

// `part` must outlive it, and it the use of its `input`.
class PartInput {
 public:
  PartInput(const Part& part, Metric metric, std::int64_t kept_copies, bool is_queries,
            GroupNumbers& numbers, bool is_being_prepared = false);
  PartInput(const PartInput&) = delete;
  PartInput& operator=(const PartInput&) = delete;

  Input input;
  Array<double> thresholds;  // As keys.

  // These two are for after the survey of `input`, which refuses a `Part::prepared` of other rows.
  std::span<const int> positions() const {
    return positions_.empty() ? part_.positions : positions_;
  }
  // What `prepare_part` returns, given `Arrangement::positions` or nothing.
  Array<std::byte> prepared(std::span<const int> positions) const;

 private:
  void check_prepared();

  const Part& part_;
  Array<std::int64_t> copy_labels_;
  Digest fingerprint_{};
  Array<int> positions_;
};

}  // namespace nearkin
