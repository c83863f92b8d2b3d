#include "backends/cpu/blocks.hpp"

#include <algorithm>
#include <thread>

#include "tuning/optimizations.hpp"

namespace nearkin::cpu {
namespace {

// Inlined, since a compiler drops the call of a function that only prefetches.
[[gnu::always_inline]] inline void fetch(const CpuBlock& block, const CpuLists* lists,
                                         std::int64_t row) {
  block.fetch(row);
  if (lists == nullptr) return;
  const int size = lists->store->list_size();
  prefetch(lists->store->list(block.slice.begin + row), size * sizeof(Entry));
}

// What has to be known before `fetch`, and the rest of what scoring reads.
[[gnu::always_inline]] inline void fetch_facts(const CpuBlock& block, const CpuLists* lists,
                                               std::int64_t row) {
  __builtin_prefetch(&block.facts[row]);
  __builtin_prefetch(block.extents.empty() ? static_cast<const void*>(&block.addresses[row])
                                           : &block.extents[row]);
  __builtin_prefetch(&block.bounds[row]);
  if (lists != nullptr) __builtin_prefetch(&lists->rows[row]);
}

}  // namespace

void CpuLists::publish(const Space& space, const CpuBlock& block, std::int64_t row) {
  const Entry& worst = *store->list(block.slice.begin + row);
  // In this order, a reader that sees the key sees an id that is at least as recent.
  rows[row].cutoff_id.store(worst.id, std::memory_order_relaxed);
  rows[row].cutoff.store(worst.key, std::memory_order_release);
  if (block.bounds.empty() || block.facts[row].id == kNoRow) return;
  demands[row].store(demand_for(space, block.bounds[row], worst.key, worst.id),
                     std::memory_order_relaxed);
  if (projected_demands.empty()) return;
  projected_demands[row].store(demand_for(space, block.projected.bounds[row], worst.key, worst.id),
                               std::memory_order_relaxed);
}

void CpuLists::settle(const CpuBlock& block, std::int64_t row) {
  if (std::exchange(rows[row].unfilled, 0) == 0) return;
  std::ranges::make_heap(std::span(store->list(block.slice.begin + row), store->list_size()),
                         is_nearer);
}

void CpuLists::lower(const Space& space, const CpuBlock& block, std::int64_t row, double key) {
  const std::span list(store->list(block.slice.begin + row), store->list_size());
  const auto is_taken = [](const Entry& entry) { return entry.id != kPlaceholder; };
  if (!(key < list[0].key) || std::ranges::any_of(list, is_taken)) return;
  for (Entry& entry : list) entry.key = key;
  publish(space, block, row);
}

Scorer::Scorer(const Plan& plan, const Kernels& kernels, const Join& join)
    : plan(plan),
      kernels(kernels),
      a(static_cast<const CpuBlock&>(join.a)),
      b(static_cast<const CpuBlock&>(join.b)),
      of_a(static_cast<CpuLists&>(join.of_a)),
      of_b(static_cast<CpuLists*>(join.of_b)),
      is_diagonal(join.is_diagonal()),
      has_few_queries(join.has_few_queries()),
      allowed(of_a.store->allowed),
      counts_overlap_(has(plan.space.metric, kOverlap) && plan.route == Route::inverted &&
                      use(Optimization::counted_overlap)) {}

double Scorer::key(std::int64_t i, std::int64_t j, std::int64_t next_i, std::int64_t next_j) const {
  const Rows& a_rows = a.slice.corpus->rows;
  const Rows& b_rows = b.slice.corpus->rows;
  const RowFacts& x = a.facts[i];
  const RowFacts& y = b.facts[j];
  const int metric = plan.space.metric;
  if (a_rows.is_sparse) {
    return kernels.sparse_key(plan.space, a.sparse_row(i), x, b.sparse_row(j), y);
  }
  if (has(metric, kSphere)) return narrow_key(metric, 2, a.narrow_rows(), i, b.narrow_rows(), j);
  const double sum = kernels.dense_sum(
      metric, {a.addresses[i], x.mean, a_rows.is_float64, a.addresses[next_i]},
      {b.addresses[j], y.mean, b_rows.is_float64, b.addresses[next_j]}, a_rows.columns);
  return key_of_sum(metric, plan.space.width, sum, x.norm, y.norm);
}

void Scorer::announce(std::int64_t i, std::int64_t j) const {
  fetch_facts(a, &of_a, i);
  fetch_facts(b, of_b, j);
  if (of_b != nullptr) __builtin_prefetch(&of_b->demands[j]);
}

void Scorer::consider(std::span<const Candidate> batch) {
  constexpr std::size_t kAhead = 4;
  for (std::size_t at = 0; at < batch.size() + 2 * kAhead; ++at) {
    if (at < batch.size()) {
      fetch_facts(a, &of_a, batch[at].a);
      fetch_facts(b, of_b, batch[at].b);
    }
    if (at >= kAhead && at - kAhead < batch.size() && still_passes(batch[at - kAhead])) {
      fetch(a, &of_a, batch[at - kAhead].a);
      fetch(b, of_b, batch[at - kAhead].b);
    }
    if (at < 2 * kAhead) continue;
    const Candidate& pair = batch[at - 2 * kAhead];
    if (!still_passes(pair) || !is_wanted(pair.a, pair.b)) continue;
    ++tally.candidates;
    keep(pair.a, pair.b, key_of(pair, batch[std::min(at - 2 * kAhead + 1, batch.size() - 1)]));
  }
}

double Scorer::key_of(const Candidate& pair, const Candidate& next) const {
  const double x = a.facts[pair.a].norm;
  const double y = b.facts[pair.b].norm;
  if (plan.route == Route::bits)
    return key_of_counts(plan.space.metric, plan.space.width, pair.product, x, y);
  // Sets tie often. The product of two small ones is within 2^-24 (x + y + 16) of their cosine,
  // which leaves no doubt about the number of columns that they share.
  if (!counts_overlap_ || x + y > 1024) return key(pair.a, pair.b, next.a, next.b);
  const double area = plan.space.prescale * plan.space.prescale;
  const auto shared = static_cast<int>(pair.product / area * std::sqrt(x * y) + 0.5);  // NOLINT
  return shared == 0 ? NAN : key_of_sum(kOverlap, plan.space.width, shared, x, y);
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
  Entry* list = store.list(position);
  const Entry worst = list[0];
  if (state.unfilled > 1 && is_nearer(entry, worst)) {
    list[state.unfilled - 1] = entry;
    state.unfilled == 2 ? lists.settle(block, row) : void(--state.unfilled);
  } else if (offer(list, store.list_size(), entry.key, entry.id) && is_nearer(list[0], worst)) {
    // While a list has placeholders, most entries leave its top as it was.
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
