// Cuts runs of tiles into rounds, each one launch and the rescoring after it. A round's hits must
// fit their buffer, and no launch may be long enough to trip a display's watchdog or to delay a
// stop request. Nothing here needs a device.
#pragma once

#include <vector>

#include "backends/gpu/kernels/records.h"
#include "search/worker.hpp"

namespace nearkin::gpu {

constexpr std::int64_t kTilePairs = std::int64_t{kLeafRows} * kLeafRows;

// Learns how many units of work, such as tiles, make a good round for one kernel.
class RoundSizer {
 public:
  // `first_units` is a guess that is safe on a slow device.
  explicit RoundSizer(double first_units) : by_time_(first_units) {}

  // `sure_units` would fit the buffer if every pair passed.
  void expect_everything(double sure_units) { by_room_ = sure_units; }
  // `fullness` is above 1 if the buffer overflowed.
  void learn(std::int64_t units, double fullness, double seconds);
  std::int64_t most_units() const;

 private:
  double by_time_;
  double by_room_ = INFINITY;
};

// The tiles that are still to run.
class Backlog {
 public:
  // Once it is empty, the next runs go here, and `start` counts them. They keep their memory, since
  // fresh pages would take longer than the runs do.
  Array<TileRun> runs;
  void start();

  struct Round {
    std::span<const TileRun> runs;
    std::int64_t tiles = 0;
  };

  bool is_empty() const { return tiles_left_ == 0; }
  double share_done() const { return 1 - static_cast<double>(tiles_left_) / num_tiles_; }

  // The next tiles. Longer runs load their leaf less often, but share out less evenly, so they are
  // cut until there are about `wanted_runs`.
  const Round& next(std::int64_t most_tiles, std::int64_t wanted_runs, std::int64_t most_runs);
  // Takes those off. Without this, they come up again.
  void finish_round();

 private:
  std::size_t first_ = 0;
  double num_tiles_ = 0;
  std::int64_t tiles_left_ = 0;
  Round round_;
  std::vector<TileRun> cut_runs_;
  std::size_t last_ = 0;  // The run in which the round ends, and what it leaves of that.
  TileRun rest_{};
};

}  // namespace nearkin::gpu
