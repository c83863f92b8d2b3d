#include "backends/gpu/sweep.hpp"

#include <algorithm>

#include "platform/numbers.hpp"

namespace nearkin::gpu {
namespace {

constexpr double kRoundSeconds = 0.1;
// Segments fill unevenly, and a round that overflows is wasted.
constexpr double kAimedFullness = 0.6;
// A band shows each row this many times the rows that it has seen.
constexpr std::int64_t kGrowth = 4;

}  // namespace

void Pace::learn(const Round& round, double fullness, double seconds) {
  const auto tiles = static_cast<double>(tiles_in(round));
  by_room_ = fullness > 0 ? tiles * kAimedFullness / fullness : INFINITY;
  if (fullness > 1) return;
  // A small round's time is mostly latency, and says little about a large one's.
  const double by_time = tiles * kRoundSeconds / std::max(seconds, 1e-6);
  by_time_ = seconds > kRoundSeconds / 16 ? by_time : std::max(by_time, by_time_);
}

std::int64_t Pace::most_tiles() const {
  return static_cast<std::int64_t>(std::max(std::min({by_time_, by_room_, most_}), 1.0));
}

Sweep::Sweep(const Join& join)
    : whole_{.first_panel = 0,
             .num_panels = panels_in(static_cast<int>(join.a.slice.count)),
             .first_shift = 0,
             .num_shifts = panels_in(static_cast<int>(join.b.slice.count)),
             .a_rows = static_cast<int>(join.a.slice.count),
             .b_rows = static_cast<int>(join.b.slice.count),
             .is_diagonal = join.is_diagonal() ? 1 : 0,
             .is_mutual = join.of_b != nullptr ? 1 : 0},
      seen_before_(std::min(join.of_a.seen, join.of_b != nullptr ? join.of_b->seen : INT64_MAX)),
      list_size_(join.of_a.store->list_size()),
      is_capped_(join.of_a.store->is_capped()) {
  const double panels = whole_.num_panels;
  num_tiles_ = join.is_diagonal() ? panels * (panels + 1) / 2 : panels * whole_.num_shifts;
  if (join.is_diagonal()) whole_.num_shifts = whole_.num_panels / 2 + 1;
}

bool Sweep::next_band() {
  const int left = whole_.num_shifts - shifts_done_;
  if (left == 0) return false;
  const std::int64_t rows_per_shift = std::int64_t{kPanelRows} * (1 + whole_.is_diagonal);
  const std::int64_t seen =
      seen_before_ +
      std::max<std::int64_t>(shifts_done_ * rows_per_shift - whole_.is_diagonal * kPanelRows, 0);
  std::int64_t shifts = std::max<std::int64_t>(kGrowth * seen / rows_per_shift, 1);
  if (!is_capped_ || 2 * shifts > left + shifts / 2) shifts = left;
  is_cold_ = seen <= list_size_ && (is_capped_ || seen_before_ == 0);
  is_leap_ = is_capped_ && shifts * rows_per_shift > seen * 2 / 3;

  Round band = whole_;
  band.first_shift = shifts_done_;
  band.num_shifts = static_cast<int>(shifts);
  shifts_done_ += band.num_shifts;
  // Half way round an even number of panels, the second half would repeat the first.
  if (whole_.is_diagonal != 0 && 2 * (shifts_done_ - 1) == whole_.num_panels) {
    Round last = band;
    last.num_panels /= 2;
    last.first_shift = shifts_done_ - 1;
    last.num_shifts = 1;
    pending_.push_back(last);
    --band.num_shifts;
  }
  if (band.num_shifts > 0) pending_.push_back(band);
  return true;
}

std::optional<Round> Sweep::next_round(std::int64_t most_tiles) {
  if (pending_.empty()) return {};
  Round round = pending_.back();
  pending_.pop_back();
  // Cuts off one of as few equal parts as will do, and leaves the rest for later.
  const auto cut = [&](int Round::* first, int Round::* count, std::int64_t most) {
    if (round.*count <= most) return;
    Round rest = round;
    round.*count = static_cast<int>(
        ceil_div<std::int64_t>(rest.*count, ceil_div<std::int64_t>(rest.*count, most)));
    rest.*first += round.*count;
    rest.*count -= round.*count;
    pending_.push_back(rest);
  };
  cut(&Round::first_panel, &Round::num_panels,
      std::max<std::int64_t>(most_tiles / round.num_shifts, 1));
  cut(&Round::first_shift, &Round::num_shifts, most_tiles);
  tiles_done_ += static_cast<double>(tiles_in(round));
  return round;
}

void Sweep::put_back(const Round& round) {
  pending_.push_back(round);
  tiles_done_ -= static_cast<double>(tiles_in(round));
}

}  // namespace nearkin::gpu
