// Cuts a join into rounds, each one launch and the rescoring after it. Nothing here needs a device.
//
// Bands of shifts grow with what the rows have seen, so that each brings about as many hits as the
// one before. A band is cut further so that its hits fit their buffer, and so that no launch is
// long enough to trip a display's watchdog or to delay a stop request.
#pragma once

#include <optional>
#include <vector>

#include "backends/gpu/kernels/records.h"
#include "join/executor.hpp"

namespace nearkin::gpu {

constexpr std::int64_t kTilePairs = std::int64_t{kPanelRows} * kPanelRows;

inline std::int64_t tiles_in(const Round& round) {
  return std::int64_t{round.num_panels} * round.num_shifts;
}

// Learns how many tiles make a good round for one kernel.
class Pace {
 public:
  // `first_tiles` is a guess that is safe on a slow device. If the kernel `skips_tiles`, a quick
  // round says little about the next, so rounds stay near that guess.
  explicit Pace(double first_tiles, bool skips_tiles = false)
      : most_(skips_tiles ? 4 * first_tiles : 1e9), by_time_(first_tiles) {}

  // `sure_tiles` would fit the buffer if every pair passed.
  void expect_everything(double sure_tiles) { by_room_ = sure_tiles; }
  // `fullness` is above 1 if the buffer overflowed.
  void learn(const Round& round, double fullness, double seconds);
  std::int64_t most_tiles() const;

 private:
  double most_;
  double by_time_;
  double by_room_ = INFINITY;
};

class Sweep {
 public:
  explicit Sweep(const Join& join);

  // False once all is done. The rounds of a band are then taken until there is none.
  bool next_band();
  std::optional<Round> next_round(std::int64_t most_tiles);
  // Takes back the last round, to be cut smaller.
  void put_back(const Round& round);

  // Whether the lists may still admit anything.
  bool is_cold() const { return is_cold_; }
  // Whether the band is large beside what was seen before, so that it will tighten thresholds much.
  bool is_leap() const { return is_leap_; }
  double share_done() const { return tiles_done_ / num_tiles_; }

 private:
  Round whole_;
  std::int64_t seen_before_;
  std::int64_t list_size_;
  bool is_capped_;
  int shifts_done_ = 0;
  bool is_cold_ = false;
  bool is_leap_ = false;
  std::vector<Round> pending_;  // The next is last.
  double tiles_done_ = 0;
  double num_tiles_;
};

}  // namespace nearkin::gpu
