#include "search/job.hpp"

#include <algorithm>
#include <limits>

#include "platform/numbers.hpp"
#include "platform/parallel.hpp"
#include "search/disjoint.hpp"
#include "search/estimate.hpp"
#include "tuning/constants.hpp"
#include "tuning/optimizations.hpp"

namespace nearkin {
namespace {

constexpr std::size_t kUnlimited = std::numeric_limits<std::size_t>::max();

// `block_rows` is the size to aim for.
SideFootprint measure(const Worker& worker, const Corpus& corpus, int list_size,
                      std::int64_t block_rows) {
  SideFootprint footprint{corpus.size(), std::vector<Footprint>(corpus.tree.leaf_rows.size()),
                          block_rows, corpus.tree.branch_starts()};
  parallel_for(corpus.size(), std::int64_t{64} * kLeafRows,
               [&](std::int64_t begin, std::int64_t end) {
                 for (std::int64_t first = begin; first < end; first += kLeafRows) {
                   const Slice leaf{&corpus, first, std::min<std::int64_t>(kLeafRows, end - first)};
                   footprint.leaves[first / kLeafRows] = worker.footprint(leaf, list_size);
                 }
               });
  return footprint;
}

Budget budget_for(const Resources& resources, std::size_t wanted_bytes) {
  Budget budget{resources.memory, resources.meter.used(), resources.max_allocation};
  if (budget.bytes > 0) return budget;
  // Asking what is free takes longer than a small job.
  constexpr std::size_t kSurelyFree = std::size_t{64} << 20;
  budget.bytes =
      budget.in_use + (wanted_bytes <= kSurelyFree ? kSurelyFree : resources.free_bytes() / 8 * 7);
  return budget;
}

// A tree prunes best within one block. A query's nearest rows may lie anywhere in the corpus, and a
// row that descends small boxes gains nothing from blocks at all. Only whole joins are saved, so a
// checkpoint keeps them short.
std::int64_t block_rows_for(const Plan& plan, const Preferences& preferences, bool is_searched,
                            bool is_saved) {
  if (plan.order == Order::size) return preferences.block_rows;
  if (is_saved) return std::min(4 * preferences.block_rows, tuning::kTreeBlockRows);
  return is_searched || plan.route == Route::boxes ? kMaxRows : tuning::kTreeBlockRows;
}

std::unique_ptr<Store> make_store(const Plan& plan, const Corpus& own,
                                  std::span<const double> given, const Corpus& other,
                                  const Goal& goal, const Monitor& monitor,
                                  std::span<const std::uint8_t> allowed = {}) {
  Array<double> thresholds(own.size());
  parallel_each(own.size(), 1 << 14, [&](std::int64_t position) {
    const int row = own.order[position];
    thresholds[position] = row == kNoRow   ? -INFINITY
                           : given.empty() ? goal.limit
                                           : std::min(goal.limit, given[row]);
  });
  if (plan.is_sparse && !plan.has_groups && allowed.empty())
    seed_thresholds(own, other, plan.space, goal, thresholds);
  auto store = std::make_unique<Store>(goal, std::move(thresholds), monitor, &own);
  store->allowed = allowed;
  store->expected_edges = [&, &made = *store] {
    return estimate_edges(own, other, plan.space, made);
  };
  return store;
}

Layout lay_out_job(const Resources& resources, const Job& job, const Pairing& pairing,
                   std::size_t most_bytes) {
  const Preferences preferences = resources.worker.preferences(pairing.pairs());
  const auto measure_side = [&](const Corpus& corpus, const Store* store) {
    const bool is_b = &corpus != &pairing.a;
    SideFootprint side =
        measure(resources.worker, corpus, store != nullptr ? store->list_size() : 0,
                block_rows_for(resources.plan, preferences, is_b, job.checkpoint != nullptr));
    if (job.checkpoint != nullptr) {
      const Ledger& saved = job.checkpoint->saved_blocks();
      side.required_cuts = is_b ? saved.b_cuts : saved.a_cuts;
    }
    return side;
  };
  const SideFootprint a = measure_side(pairing.a, &pairing.of_a);
  const SideFootprint b = pairing.is_graph() || job.loaded_b != nullptr
                              ? SideFootprint()
                              : measure_side(pairing.b, pairing.of_b);
  const std::size_t wanted = a.bytes() + b.bytes() + preferences.best_workspace;
  Budget budget = budget_for(resources, wanted);
  budget.bytes = std::min({budget.bytes, most_bytes, budget.in_use + wanted});
  Layout layout = lay_out(a, b, preferences, budget);
  if (job.loaded_b != nullptr) layout.b_cuts = job.loaded_b->cuts;
  return layout;
}

}  // namespace

Found run_job(const Resources& resources, const Job& job, Monitor& monitor) {
  const Plan& plan = resources.plan;
  const Corpus& a = job.a;
  const bool is_graph = &a == &job.b;
  for (std::size_t most_bytes = kUnlimited;;) {
    Found found;
    found.of_a = make_store(plan, a, job.a_thresholds, job.b, job.goal, monitor, job.allowed);
    if (job.open_sink) found.of_a->sink = job.open_sink();
    if (job.b_thresholds)
      found.of_b = make_store(plan, job.b, *job.b_thresholds, a, job.goal, monitor);
    if (job.goal.limit == -INFINITY && !found.of_b) {
      found.of_a->clear(0, a.size());
      return found;
    }
    const Pairing pairing{a, *found.of_a, job.b, is_graph ? found.of_a.get() : found.of_b.get()};
    Layout layout;
    try {
      const std::size_t bookkeeping = job.b.bytes() + (is_graph ? 0 : a.bytes()) +
                                      found.of_a->bytes() + (found.of_b ? found.of_b->bytes() : 0);
      const MemoryMeter::Lease lease = resources.meter.lease(resources.is_host ? bookkeeping : 0);
      layout = lay_out_job(resources, job, pairing, most_bytes);
      const bool is_fetched_once =
          layout.held_blocks + 1 >= layout.a_cuts.size() && job.checkpoint == nullptr;
      if (is_fetched_once && !plan.is_sparse && is_on(Optimization::outlets))
        found.of_a->outlet = job.outlet;
      found.tally = run_joins(
          {plan, resources.worker, pairing, layout, job.loaded_b, job.checkpoint, monitor});
    } catch (const ResultTooLarge&) {
      throw;
    } catch (const OutOfMemory&) {
      // Nothing will help once the layout itself fails.
      if (job.loaded_b != nullptr || layout.budget_bytes == 0) throw;
      most_bytes = layout.budget_bytes / 4 * 3;
      continue;
    }
    if (plan.is_sparse) add_disjoint(a, job.b, plan.space, *found.of_a, monitor);
    if (plan.is_sparse && found.of_b) add_disjoint(job.b, a, plan.space, *found.of_b, monitor);
    found.block_rows = layout.a_cuts.size() > 1 ? layout.a_cuts[1] : 0;
    return found;
  }
}

LoadedBlocks load_corpus(const Resources& resources, const Corpus& corpus) {
  const Preferences preferences = resources.worker.preferences(0);
  const SideFootprint footprint = measure(resources.worker, corpus, 0,
                                          block_rows_for(resources.plan, preferences, true, false));
  const std::size_t wanted = 2 * (footprint.bytes() + preferences.least_workspace + corpus.bytes());
  const Budget budget = budget_for(resources, wanted);
  if (budget.in_use + wanted > budget.bytes) return {};
  try {
    LoadedBlocks loaded{lay_out(footprint, {}, preferences, budget).a_cuts};
    for (std::size_t at = 0; at + 1 < loaded.cuts.size(); ++at)
      loaded.blocks.push_back(resources.worker.load(slice_of(corpus, loaded.cuts, at)));
    return loaded;
  } catch (const OutOfMemory&) {
    return {};  // Each search streams the corpus instead.
  }
}

}  // namespace nearkin
