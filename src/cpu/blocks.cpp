#include "cpu/blocks.hpp"

#include <thread>

namespace nearkin::cpu {

void CpuLists::publish(const Space& space, const CpuBlock& block, std::int64_t row) {
  const Entry& worst = *store->list(block.slice.begin + row);
  // In this order, a reader that sees the key sees an id that is at least as recent.
  rows[row].cutoff_id.store(worst.id, std::memory_order_relaxed);
  rows[row].cutoff.store(worst.key, std::memory_order_release);
  if (block.bounds.empty()) return;
  demands[row].store(demand_for(space, block.bounds[row], worst.key), std::memory_order_relaxed);
}

Scorer::Scorer(const Plan& plan, const Kernels& kernels, const Join& join)
    : plan(plan),
      kernels(kernels),
      a(static_cast<const CpuBlock&>(join.a)),
      b(static_cast<const CpuBlock&>(join.b)),
      of_a(static_cast<CpuLists&>(join.of_a)),
      of_b(static_cast<CpuLists*>(join.of_b)),
      is_diagonal(join.is_diagonal()) {}

double Scorer::key(std::int64_t i, std::int64_t j) const {
  const Rows& a_rows = a.slice.side->rows;
  const Rows& b_rows = b.slice.side->rows;
  const RowFacts& x = a.facts[i];
  const RowFacts& y = b.facts[j];
  const int metric = plan.space.metric;
  if (a_rows.is_sparse) {
    return sparse_key(metric, plan.space.width, a_rows.sparse_row(x.id), x, b_rows.sparse_row(y.id),
                      y);
  }
  const double sum = kernels.dense_sum(metric, {a.addresses[i], x.mean, a_rows.is_float64},
                                       {b.addresses[j], y.mean, b_rows.is_float64}, a_rows.columns);
  return key_of_sum(metric, sum, x.norm, y.norm);
}

void Scorer::keep(std::int64_t i, std::int64_t j, double key) {
  keep_for(a, of_a, i, {key, b.facts[j].id, 0}, a_edges_);
  if (of_b != nullptr) keep_for(b, *of_b, j, {key, a.facts[i].id, 0}, b_edges_);
}

void Scorer::keep_for(const CpuBlock& block, CpuLists& lists, std::int64_t row, Entry entry,
                      std::vector<Entry>& edges) {
  CpuLists::Row& state = lists.rows[row];
  // If the id belongs to a later, smaller key, a tie with this one would lose anyway.
  const double cutoff = state.cutoff.load(std::memory_order_acquire);
  const int cutoff_id = state.cutoff_id.load(std::memory_order_relaxed);
  if (!comes_before(entry.key, entry.id, {cutoff, cutoff_id, 0})) return;

  Store& store = *lists.store;
  const std::int64_t position = block.slice.begin + row;
  if (!store.is_capped()) {
    constexpr std::size_t kBatch = 4096;
    edges.push_back({entry.key, entry.id, static_cast<int>(position)});
    if (edges.size() == kBatch) flush();
    return;
  }
  while (state.is_locked.exchange(true, std::memory_order_acquire)) std::this_thread::yield();
  if (offer(store.list(position), store.list_size(), entry.key, entry.id)) {
    lists.publish(plan.space, block, row);
  }
  state.is_locked.store(false, std::memory_order_release);
}

void Scorer::flush() {
  of_a.store->add_edges(a_edges_);
  if (of_b != nullptr) of_b->store->add_edges(b_edges_);
  a_edges_.clear();
  b_edges_.clear();
}

}  // namespace nearkin::cpu
