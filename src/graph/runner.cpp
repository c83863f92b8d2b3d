#include "graph/runner.hpp"

#include <future>

#include "platform/parallel.hpp"
#include "platform/stop.hpp"

namespace nearkin {
namespace {

class Runner {
 public:
  explicit Runner(const Run& run)
      : run_(run),
        pairing_(run.pairing),
        is_graph_(pairing_.is_graph()),
        ledger_(run.layout.a_cuts, is_graph_ ? run.layout.a_cuts : run.layout.b_cuts),
        a_is_stored_(ledger_.num_a()),
        b_is_stored_(ledger_.num_b()) {}

  Tally run() {
    if (run_.checkpoint != nullptr) {
      run_.checkpoint->restore(ledger_, pairing_.of_a, pairing_.b);
      a_is_stored_.assign(ledger_.num_a(), true);
    }
    if (pairing_.b.size() == 0) pairing_.of_a.clear(0, pairing_.a.size());
    if (pairing_.a.size() == 0 && pairing_.of_b != nullptr)
      pairing_.of_b->clear(0, pairing_.b.size());
    for (std::size_t a = 0; a < ledger_.num_a(); ++a) {
      share_done_ += static_cast<double>(rows_seen(true, a)) * share_of_row(a);
    }
    // From here on the work stops only where it asks the monitor, so that it can be saved.
    const StopScope shield;
    try {
      visit_all(plan_visits(ledger_, run_.layout.held_blocks, is_graph_));
    } catch (const Interrupted&) {
      save();
      throw;
    }
    save();
    return tally_;
  }

 private:
  struct Resident {
    std::size_t index;
    std::shared_ptr<const Block> block;
    std::unique_ptr<Lists> lists;
  };

  std::shared_ptr<const Block> load(const Visit& visit) const {
    if (!visit.is_a && !run_.loaded_b.empty()) return run_.loaded_b[visit.block];
    const Cuts& cuts = visit.is_a ? ledger_.a_cuts : ledger_.b_cuts;
    return run_.executor.load({visit.is_a ? &pairing_.a : &pairing_.b, cuts[visit.block],
                               cuts[visit.block + 1] - cuts[visit.block]});
  }

  void visit_all(const std::vector<Visit>& visits) {
    const bool loads_ahead = run_.executor.appetite(pairing_.pairs()).loads_ahead &&
                             run_.loaded_b.empty() && pairing_.pairs() > 1e8;
    std::future<std::shared_ptr<const Block>> next;
    for (std::size_t at = 0; at < visits.size(); ++at) {
      run_.monitor.check();
      std::shared_ptr<const Block> block = next.valid() ? next.get() : load(visits[at]);
      if (loads_ahead && at + 1 < visits.size()) {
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
      lists = run_.executor.open(*block, *store, !is_stored);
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
    while (visit.ends_round && !residents_.empty()) release_last();
  }

  void join(Resident& a, Resident& b) {
    if (ledger_.is_done(a.index, b.index)) return;
    const bool is_diagonal = &a == &b;
    const double share = share_of_row(a.index) * static_cast<double>(b.block->slice.count) *
                         (is_graph_ && !is_diagonal ? 2 : 1);
    run_.monitor.begin_stage(share_done_, share_done_ + share);
    run_.executor.join({*a.block, *a.lists, *b.block, b.lists.get()}, run_.monitor, tally_);
    share_done_ += share;
    a.lists->seen += b.block->slice.count;
    if (b.lists && !is_diagonal) b.lists->seen += a.block->slice.count;
    ledger_.set_done(a.index, b.index);
    if (is_graph_) ledger_.set_done(b.index, a.index);
    if (run_.checkpoint != nullptr && run_.checkpoint->is_due()) save();
  }

  void release_last() {
    const Resident& last = residents_.back();
    if (last.lists) run_.executor.fetch(*last.block, *last.lists);
    residents_.pop_back();
  }

  void save() {
    if (run_.checkpoint == nullptr) return;
    run_.checkpoint->save(ledger_, pairing_.of_a, [&] {
      for (const Resident& resident : residents_) {
        if (resident.lists) run_.executor.fetch(*resident.block, *resident.lists);
      }
    });
  }

  // The share of the job in comparing block `a` with one row.
  double share_of_row(std::size_t a) const {
    return static_cast<double>(ledger_.a_cuts[a + 1] - ledger_.a_cuts[a]) /
           static_cast<double>(std::max<std::int64_t>(pairing_.a.size() * pairing_.b.size(), 1));
  }

  std::int64_t rows_seen(bool is_a, std::size_t block) const {
    const Cuts& others = is_a ? ledger_.b_cuts : ledger_.a_cuts;
    std::int64_t rows = 0;
    for (std::size_t other = 0; other + 1 < others.size(); ++other) {
      const bool is_done = is_a ? ledger_.is_done(block, other) : ledger_.is_done(other, block);
      if (is_done) rows += others[other + 1] - others[other];
    }
    return rows;
  }

  const Run& run_;
  const Pairing& pairing_;
  bool is_graph_;
  Ledger ledger_;
  // Whether a block's lists have been written to their store.
  std::vector<bool> a_is_stored_;
  std::vector<bool> b_is_stored_;
  std::vector<Resident> residents_;  // The held blocks, and then the one being visited.
  double share_done_ = 0;
  Tally tally_;
};

}  // namespace

Tally run_joins(const Run& run) { return Runner(run).run(); }

}  // namespace nearkin
