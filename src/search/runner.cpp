#include "search/runner.hpp"

#include <future>
#include <numeric>

#include "platform/parallel.hpp"
#include "platform/stop.hpp"
#include "search/traversal.hpp"
#include "tuning/optimizations.hpp"

namespace nearkin {
namespace {

class Runner {
 public:
  explicit Runner(const Run& run)
      : run_(run),
        pairing_(run.pairing),
        is_graph_(pairing_.is_graph()),
        preferences_(run.worker.preferences(pairing_.pairs())),
        workspace_(run.worker.start(run.layout.workspace_bytes)),
        ledger_(run.layout.a_cuts, is_graph_ ? run.layout.a_cuts : run.layout.b_cuts),
        a_is_stored_(ledger_.num_a()),
        b_is_stored_(ledger_.num_b()) {}

  Tally run() {
    if (run_.checkpoint != nullptr) {
      run_.checkpoint->restore(ledger_, pairing_.of_a, pairing_.b);
      a_is_stored_.assign(ledger_.num_a(), true);
    }
    weigh_joins();
    // From here on the work stops only where it asks the monitor, so that it can be saved.
    const StopScope shield;
    try {
      if (run_.plan.order != Order::size && run_.layout.held_blocks < ledger_.num_a())
        prune_ahead();
      visit_all(plan_visits(ledger_, run_.layout.held_blocks, is_graph_));
    } catch (const Interrupted&) {
      save();
      throw;
    }
    clear_unvisited(true, &pairing_.of_a, a_is_stored_);
    if (!is_graph_) clear_unvisited(false, pairing_.of_b, b_is_stored_);
    save();
    return workspace_->tally;
  }

 private:
  struct Resident {
    std::size_t index;
    std::shared_ptr<const Block> block;
    std::unique_ptr<Lists> lists;
  };

  Slice slice(bool is_a, std::size_t block) const {
    return is_a ? slice_of(pairing_.a, ledger_.a_cuts, block)
                : slice_of(pairing_.b, ledger_.b_cuts, block);
  }

  // Gives each join its share of the job.
  void weigh_joins() {
    shares_.resize(ledger_.done.size());
    const bool is_shown = run_.monitor.is_watched() && shares_.size() > 1;
    parallel_for(std::ssize(shares_), 16, [&](std::int64_t begin, std::int64_t end) {
      for (std::size_t at = begin; std::cmp_less(at, end); ++at) {
        const std::size_t a = at / ledger_.num_b();
        const std::size_t b = at % ledger_.num_b();
        if (is_graph_ && a > b) continue;
        shares_[at] = is_shown ? expected_pairs(run_.plan, slice(true, a), slice(false, b)) : 1;
      }
    });
    const double total = std::reduce(shares_.begin(), shares_.end());
    for (std::size_t at = 0; at < shares_.size(); ++at) {
      shares_[at] /= total;
      if (ledger_.done[at]) share_done_ += shares_[at];
    }
  }

  // Blocks that have to stream first meet themselves. Their thresholds then show which of them need
  // not be loaded together at all.
  void prune_ahead() {
    std::vector<Visit> visits;
    for (std::size_t block = 0; is_graph_ && block < ledger_.num_a(); ++block) {
      if (!ledger_.is_done(block, block)) visits.push_back({.block = block});
    }
    visit_all(visits);
    for (std::size_t a = 0; a < ledger_.num_a(); ++a) {
      run_.monitor.check();
      for (std::size_t b = 0; b < ledger_.num_b(); ++b) {
        if (!ledger_.is_done(a, b) && is_idle(a, b)) set_done(a, b);
      }
    }
  }

  bool is_idle(std::size_t a, std::size_t b) const {
    return can_skip(run_.plan, slice(true, a), pairing_.of_a, slice(false, b), pairing_.of_b);
  }

  void set_done(std::size_t a, std::size_t b) {
    ledger_.set_done(a, b);
    if (is_graph_) ledger_.set_done(b, a);
    share_done_ += shares_[a * ledger_.num_b() + b];
  }

  std::shared_ptr<const Block> load(const Visit& visit) const {
    if (!visit.is_a && run_.loaded_b != nullptr) return run_.loaded_b->blocks[visit.block];
    const StopScope scope(run_.monitor.stop());
    return run_.worker.load(slice(visit.is_a, visit.block));
  }

  void visit_all(const std::vector<Visit>& visits) {
    const bool loads_ahead =
        preferences_.loads_ahead && run_.loaded_b == nullptr && pairing_.pairs() > 1e8;
    std::future<std::shared_ptr<const Block>> next;
    for (std::size_t at = 0; at < visits.size(); ++at) {
      run_.monitor.check();
      std::shared_ptr<const Block> block = next.valid() ? next.get() : load(visits[at]);
      if (loads_ahead && at + 1 < visits.size() && use(Optimization::loading_ahead)) {
        next = std::async(std::launch::async, [&, at, threads = current_threads()] {
          std::shared_ptr<const Block> loaded;
          with_threads(threads, [&] { loaded = load(visits[at + 1]); });
          return loaded;
        });
      }
      visit(visits[at], std::move(block));
    }
  }

  void visit(const Visit& visit, std::shared_ptr<const Block> block) {
    std::unique_ptr<Lists> lists;
    if (Store* store = visit.is_a ? &pairing_.of_a : pairing_.of_b) {
      auto&& is_stored = (visit.is_a ? a_is_stored_ : b_is_stored_)[visit.block];
      lists = workspace_->open(*block, *store, !is_stored);
      lists->seen = rows_seen(visit.is_a, visit.block);
      is_stored = true;
    }
    residents_.push_back({visit.block, std::move(block), std::move(lists)});
    if (is_graph_ || !visit.is_a) {
      // In a graph, the block itself comes first and then the ones before it, nearest first.
      for (std::size_t at = residents_.size() - (is_graph_ ? 0 : 1); at-- > 0;) {
        join(residents_[at], residents_.back());
      }
    }
    if (!visit.is_held) release_last();
    while (visit.ends_sweep && !residents_.empty()) release_last();
  }

  void join(Resident& a, Resident& b) {
    if (ledger_.is_done(a.index, b.index)) return;
    const Stage stage{run_.monitor, share_done_,
                      share_done_ + shares_[a.index * ledger_.num_b() + b.index]};
    stage.report(0);
    if (!is_idle(a.index, b.index))
      traverse(run_.plan, preferences_, *workspace_, {*a.block, *a.lists, *b.block, b.lists.get()},
               stage);
    a.lists->seen += b.block->slice.count;
    if (b.lists && &a != &b) b.lists->seen += a.block->slice.count;
    set_done(a.index, b.index);
    if (run_.checkpoint != nullptr && run_.checkpoint->is_due()) save();
  }

  void release_last() {
    const Resident& last = residents_.back();
    if (last.lists) workspace_->fetch(*last.block, *last.lists);
    residents_.pop_back();
  }

  // The lists of a block that had nothing to meet are empty.
  void clear_unvisited(bool is_a, Store* store, const std::vector<bool>& is_stored) const {
    for (std::size_t block = 0; store != nullptr && block < is_stored.size(); ++block) {
      if (!is_stored[block]) store->clear(slice(is_a, block).begin, slice(is_a, block).count);
    }
  }

  void save() {
    if (run_.checkpoint == nullptr) return;
    run_.checkpoint->save(ledger_, pairing_.a, pairing_.b, pairing_.of_a, [&] {
      for (const Resident& resident : residents_) {
        if (resident.lists) workspace_->fetch(*resident.block, *resident.lists);
      }
    });
  }

  std::int64_t rows_seen(bool is_a, std::size_t block) const {
    std::int64_t rows = 0;
    for (std::size_t other = 0; other < (is_a ? ledger_.num_b() : ledger_.num_a()); ++other) {
      const bool is_done = is_a ? ledger_.is_done(block, other) : ledger_.is_done(other, block);
      if (is_done) rows += slice(!is_a, other).count;
    }
    return rows;
  }

  const Run& run_;
  const Pairing& pairing_;
  bool is_graph_;
  Preferences preferences_;
  std::unique_ptr<Workspace> workspace_;
  Ledger ledger_;
  // Whether a block's lists have been written to their store.
  std::vector<bool> a_is_stored_;
  std::vector<bool> b_is_stored_;
  std::vector<Resident> residents_;  // The held blocks, and then the one being visited.
  std::vector<double> shares_;       // Of the job, for each pair of blocks.
  double share_done_ = 0;
};

}  // namespace

Tally run_joins(const Run& run) { return Runner(run).run(); }

}  // namespace nearkin
