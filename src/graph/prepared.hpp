// A dense corpus as the CPU has it just before the first join, in bytes that can go to another
// process of the same build:
//
//   [sketches] [fingerprint, plan, survey, order, bounds and balls] [the size of the sketches]
//
// Joins read the sketches where they lie.
#pragma once

#include "prepare/plan.hpp"

namespace nearkin {

// What, besides the rows, the bytes hold for.
struct PreparedFor {
  int metric;
  std::int64_t kept_copies;
  std::span<const std::int64_t> groups;
};

Array<std::byte> write_prepared(Plan plan, Side side, const PreparedFor& job);

struct Prepared {
  Plan plan;
  Side side;
};

// Throws if `bytes` were written for other rows or another job. They must outlive the result.
Prepared read_prepared(std::span<const std::byte> bytes, const Rows& rows, const PreparedFor& job);

}  // namespace nearkin
