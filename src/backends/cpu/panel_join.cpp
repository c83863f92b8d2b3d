#include "backends/cpu/panel_join.hpp"

#include <algorithm>
#include <optional>

#include "backends/cpu/horizons.hpp"
#include "backends/cpu/seed.hpp"
#include "platform/numbers.hpp"

namespace nearkin::cpu {
namespace {

// The tiles that a task runs with one unpacked panel.
constexpr int kRunTiles = 16;

struct Tilers {
  explicit Tilers(Scorer& scorer) : scorer(scorer), axis(scorer.plan.sketch_width) {}

  Scorer& scorer;
  ExactTiler exact;
  std::optional<FilterTiler> filter;
  std::unique_ptr<Seeder> seeder;
  std::vector<std::int8_t> axis;
};

// Each panel of `a` takes its partners nearest first, so that thresholds fall early. Without
// clusters, those are the next in the order. All panels go through a band of ranks together.
class PanelJoin {
 public:
  explicit PanelJoin(const Assignment& assignment)
      : crew_(assignment),
        plan_(assignment.plan),
        join_(assignment.join),
        a_panels_(static_cast<int>(ceil_div(join_.a.slice.count, kPanelRows))),
        b_panels_(static_cast<int>(ceil_div(join_.b.slice.count, kPanelRows))),
        a_(plan_.space, static_cast<const CpuBlock&>(join_.a), static_cast<CpuLists*>(&join_.of_a)),
        b_(plan_.space, static_cast<const CpuBlock&>(join_.b), static_cast<CpuLists*>(join_.of_b)),
        partners_(a_panels_) {
    // With few rows in `a`, the threads get a strip each, and runs of `b` side by side.
    const int wanted_tasks = 4 * current_threads();
    piece_rows_ = a_panels_ * b_panels_ < wanted_tasks ? kStripRows : kPanelRows;
    pieces_ = ceil_div(join_.a.slice.count, piece_rows_);
    runs_ = static_cast<int>(ceil_div<std::int64_t>(wanted_tasks, pieces_));
  }

  void run(Monitor& monitor) {
    rank_partners();
    const bool is_cold = join_.of_a.seen == 0 && join_.of_a.store->is_capped();
    const bool can_seed = plan_.is_clustered && plan_.route == Route::quantized;
    if (is_cold && can_seed && !join_.of_a.store->is_primed()) seed();
    if (join_.is_diagonal()) keep_each_tile_once();
    if (plan_.is_clustered) share_far_partners();
    std::size_t tiles = 0;
    int end = 0;
    for (const std::vector<Partner>& partners : partners_) {
      tiles += partners.size();
      if (!partners.empty()) end = std::max(end, partners.back().rank + 1);
    }
    std::size_t done = 0;
    for (int first = 0; first < end;) {
      const int last = first + (is_cold && first < kRunTiles ? first + 1 : runs_ * kRunTiles);
      if (is_cold || first > 0) refresh();
      run_band(first, last, monitor);
      for (int a = 0; a < a_panels_; ++a) done += band_of(a, first, last).size();
      monitor.report(static_cast<double>(done) / static_cast<double>(tiles));
      first = last;
    }
  }

 private:
  struct Partner {
    double distance;
    int panel;
    int rank;
  };

  void refresh() {
    a_.refresh();
    b_.refresh();
  }

  void rank_partners() {
    parallel_for(a_panels_, 4, [&](std::int64_t begin, std::int64_t end) {
      for (auto a = static_cast<int>(begin); a < end; ++a) {
        std::vector<Partner>& partners = partners_[a];
        for (int b = 0; b < b_panels_; ++b) {
          const Tile tile{a_, a, b_, b};
          const int step = join_.is_diagonal() ? (b - a + b_panels_) % b_panels_ : b;
          const double distance = plan_.is_clustered ? tile.centre_distance() : step;
          if (!plan_.is_clustered || !tile.is_idle(distance)) partners.push_back({distance, b, 0});
        }
        std::ranges::sort(partners, {}, &Partner::distance);
        for (int rank = 0; rank < std::ssize(partners); ++rank) partners[rank].rank = rank;
      }
    });
  }

  // Within a block, a tile goes to the earlier panel, with the better of its two ranks.
  void keep_each_tile_once() {
    std::vector<int> ranks(static_cast<std::size_t>(a_panels_) * b_panels_, b_panels_);
    for (std::size_t a = 0; a < partners_.size(); ++a) {
      for (const Partner& b : partners_[a]) ranks[b.panel * partners_.size() + a] = b.rank;
    }
    parallel_for(a_panels_, 4, [&](std::int64_t begin, std::int64_t end) {
      for (std::int64_t a = begin; a < end; ++a) {
        std::erase_if(partners_[a], [&](const Partner& b) { return b.panel < a; });
        for (Partner& b : partners_[a]) b.rank = std::min(b.rank, ranks[a * b_panels_ + b.panel]);
        std::ranges::sort(partners_[a], {}, &Partner::rank);
      }
    });
  }

  // Far partners seldom lower a threshold, so their order is free. A band that has the same ones
  // for every panel keeps them in the cache.
  void share_far_partners() {
    constexpr int kNearRanks = 48;
    parallel_for(a_panels_, 4, [&](std::int64_t begin, std::int64_t end) {
      for (std::vector<Partner>& partners : std::span(partners_).subspan(begin, end - begin)) {
        const std::span far(std::ranges::lower_bound(partners, kNearRanks, {}, &Partner::rank),
                            partners.end());
        for (Partner& b : far) b.rank = kNearRanks + b.panel;
        std::ranges::sort(far, {}, &Partner::rank);
      }
    });
  }

  std::span<const Partner> band_of(std::int64_t a, int first, int last) const {
    return {std::ranges::lower_bound(partners_[a], first, {}, &Partner::rank),
            std::ranges::lower_bound(partners_[a], last, {}, &Partner::rank)};
  }

  Range piece(std::int64_t index) const {
    return {index * piece_rows_, std::min((index + 1) * piece_rows_, join_.a.slice.count)};
  }

  void seed() {
    const int most = Seeder::panels_for(plan_, join_.of_a.store->list_size());
    crew_.run(pieces_, [&](Tilers& tilers, std::int64_t index) {
      const Range rows = piece(index);
      std::vector<int> panels;
      for (const Partner& b : band_of(rows.begin / kPanelRows, 0, most)) panels.push_back(b.panel);
      if (panels.empty()) return;
      if (!tilers.seeder) tilers.seeder = std::make_unique_for_overwrite<Seeder>();
      tilers.seeder->run(tilers.scorer, rows, panels);
    });
  }

  void run_band(int first, int last, const Monitor& monitor) {
    crew_.run(pieces_ * runs_, [&](Tilers& tilers, std::int64_t index) {
      const Range rows = piece(index / runs_);
      const std::span<const Partner> band = band_of(rows.begin / kPanelRows, first, last);
      for (auto at = index % runs_; at < std::ssize(band); at += runs_) {
        monitor.check();
        run_tile(tilers, rows, band[at]);
      }
      if (tilers.filter) tilers.filter->finish();
    });
  }

  void run_tile(Tilers& tilers, Range rows, const Partner& b) const {
    const Tile tile{a_, rows.begin / kPanelRows, b_, b.panel};
    if (plan_.is_clustered && tile.is_idle(b.distance)) return;
    if (plan_.route == Route::exact) {
      tilers.exact.run(tilers.scorer, rows, panel_rows(join_.b, b.panel));
      return;
    }
    if (!tilers.filter) tilers.filter.emplace(tilers.scorer, tilers.exact);
    if (plan_.is_clustered) return filter_near_rows(tilers, rows, tile, b.distance);
    tilers.filter->run(rows, b.panel, every_meeting());
  }

  // Filters the pairs of a tile that no axis parts.
  void filter_near_rows(Tilers& tilers, Range rows, const Tile& tile, double distance) const {
    const Outline& from = a_.block.outlines[tile.a_panel];
    const Outline& to = b_.block.outlines[tile.b_panel];
    // Gathering a strip pays only against a whole panel, and not if a projection spares most of it.
    const bool may_line_up =
        piece_rows_ == kPanelRows && !plan_.projection && !tilers.filter->is_flooded();
    const auto filter = [&](const Lobe& a, const Lobe& b) {
      const Kernels& kernels = tilers.scorer.kernels;
      const Axis axis(kernels, tile, a, b, tilers.axis);
      const Meetings meetings = meetings_along(kernels, axis.a, a, axis.b, b, may_line_up);
      if (meetings.count > 0) tilers.filter->run(rows, tile.b_panel, meetings);
    };
    if (tile.is_crowded(distance)) {
      tilers.filter->run(rows, tile.b_panel, every_meeting());
    } else if (may_line_up && &from != &to) {
      for (const Lobe& a : from.lobes) {
        for (const Lobe& b : to.lobes) filter(a, b);
      }
    } else {
      filter(from.whole, to.whole);
    }
  }

  Crew<Tilers> crew_;
  const Plan& plan_;
  const Join& join_;
  int a_panels_;
  int b_panels_;
  Horizons a_;
  Horizons b_;
  std::vector<std::vector<Partner>> partners_;  // For each panel of `a`, by rank.
  std::int64_t piece_rows_;
  std::int64_t pieces_;
  int runs_;
};

}  // namespace

std::size_t panel_scratch_bytes(const Plan& plan) {
  const std::size_t exact = plan.is_sparse ? 0 : ExactTiler::scratch_bytes(plan);
  if (plan.route == Route::exact) return exact;
  const std::size_t coordinates =
      plan.projection ? sizeof(double) * kPanelRows * plan.projection->width() : 0;
  return exact + coordinates + FilterTiler::scratch_bytes(plan) +
         (plan.is_clustered ? Seeder::scratch_bytes(plan) : 0);
}

std::size_t panel_row_bytes(const Plan& plan, std::int64_t block_rows) {
  constexpr std::int64_t kBytesPerTile = 24;
  return (plan.is_clustered ? 2 * Horizons::kBytesPerRow : 0) +
         ceil_div(block_rows * kBytesPerTile, std::int64_t{kPanelRows} * kPanelRows);
}

void join_panels(const Assignment& assignment) { PanelJoin(assignment).run(assignment.monitor); }

}  // namespace nearkin::cpu
