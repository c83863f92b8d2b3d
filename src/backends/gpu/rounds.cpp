#include "backends/gpu/rounds.hpp"

#include <algorithm>
#include <utility>

#include "platform/prefix.hpp"
#include "tuning/constants.hpp"

namespace nearkin::gpu {

void RoundSizer::learn(std::int64_t units, double fullness, double seconds) {
  const auto done = static_cast<double>(units);
  by_room_ = fullness > 0 ? done * tuning::kAimedFullness / fullness : INFINITY;
  if (fullness > 1) return;
  // A small round's time is mostly latency, and says little about a large one's.
  const double by_time = done * tuning::kRoundSeconds / std::max(seconds, 1e-6);
  by_time_ = seconds > tuning::kRoundSeconds / 16 ? by_time : std::max(by_time, by_time_);
}

std::int64_t RoundSizer::most_units() const {
  return static_cast<std::int64_t>(std::max(std::min({by_time_, by_room_, 1e9}), 1.0));
}

void Backlog::start() {
  first_ = 0;
  tiles_left_ =
      sum_of(std::ssize(runs), 1 << 14, [&](std::int64_t at) { return count_bits(runs[at].open); });
  num_tiles_ = static_cast<double>(tiles_left_);
}

const Backlog::Round& Backlog::next(std::int64_t most_tiles, std::int64_t wanted_runs,
                                    std::int64_t most_runs) {
  // As few equal rounds as will do.
  const std::int64_t tiles = (tiles_left_ - 1) / ((tiles_left_ - 1) / most_tiles + 1) + 1;
  const std::int64_t run_tiles =
      std::bit_floor(std::clamp<std::uint64_t>(tiles / wanted_runs, 1, kBranchLeaves));
  if (tiles == tiles_left_ && run_tiles == kBranchLeaves &&
      std::cmp_less_equal(runs.size() - first_, most_runs)) {
    last_ = runs.size() - 1;
    rest_ = {};
    return round_ = {std::span(runs).subspan(first_), tiles};
  }
  cut_runs_.clear();
  round_.tiles = 0;
  last_ = first_;
  rest_ = runs[last_];
  while (round_.tiles < tiles && std::ssize(cut_runs_) < most_runs) {
    while (rest_.open == 0) rest_ = runs[++last_];
    const auto most = static_cast<int>(std::min(run_tiles, tiles - round_.tiles));
    cut_runs_.push_back(take_tiles(rest_, most));
    round_.tiles += count_bits(cut_runs_.back().open);
  }
  round_.runs = cut_runs_;
  return round_;
}

void Backlog::finish_round() {
  runs[last_] = rest_;
  first_ = last_ + (rest_.open == 0 ? 1 : 0);
  tiles_left_ -= round_.tiles;
}

}  // namespace nearkin::gpu
