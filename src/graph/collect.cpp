#include "graph/collect.hpp"

#include <algorithm>
#include <numeric>

#include "core/parallel.hpp"

namespace nearkin {
namespace {

constexpr std::int64_t kGrainRows = 2048;

}  // namespace

Collector::Collector(const Side& side, Store& store, Metric metric, bool include_self,
                     const Monitor& monitor)
    : side_(side),
      metric_(metric),
      include_self_(include_self),
      monitor_(monitor),
      lists_(store.size()) {
  if (!store.is_capped()) group_edges(store);
  parallel_for(store.size(), kGrainRows, [&](std::int64_t begin, std::int64_t end) {
    monitor.check();
    for (std::int64_t position = begin; position < end; ++position) {
      std::span<Entry>& list = lists_[position];
      if (store.is_capped())
        list = {store.list(position), static_cast<std::size_t>(store.list_size())};
      std::ranges::sort(list, is_nearer);
      while (!list.empty() && list.back().id == kPlaceholder) list = list.first(list.size() - 1);
    }
  });
}

void Collector::group_edges(Store& store) {
  Array<std::int64_t> places(store.size() + 1, 0);
  for (const Array<Entry>& batch : store.edges()) {
    monitor_.check();
    for (const Entry& edge : batch) ++places[edge.owner + 1];
  }
  std::partial_sum(places.begin(), places.end(), places.begin());
  edges_.resize(places.back());
  for (std::int64_t position = 0; position < store.size(); ++position) {
    lists_[position] = {edges_.data() + places[position], edges_.data() + places[position + 1]};
  }
  for (Array<Entry>& batch : store.edges()) {
    monitor_.check();
    for (const Entry& edge : batch) edges_[places[edge.owner]++] = edge;
    batch = Array<Entry>();
  }
}

Array<std::int64_t> Collector::offsets() const {
  Array<std::int64_t> offsets(side_.rows.count + 1);
  offsets[0] = 0;
  parallel_for(side_.rows.count, kGrainRows, [&](std::int64_t begin, std::int64_t end) {
    for (std::int64_t row = begin; row < end; ++row) {
      offsets[row + 1] = std::ssize(lists_[side_.positions[row]]) + (include_self_ ? 1 : 0);
    }
  });
  std::partial_sum(offsets.begin(), offsets.end(), offsets.begin());
  return offsets;
}

void Collector::write(std::span<const std::int64_t> offsets, std::int64_t* indices,
                      double* distances) const {
  parallel_for(side_.rows.count, kGrainRows, [&](std::int64_t begin, std::int64_t end) {
    monitor_.check();
    for (std::int64_t row = begin; row < end; ++row) {
      std::int64_t at = offsets[row];
      if (include_self_) {
        indices[at] = row;
        distances[at++] = 0;
      }
      for (const Entry& entry : lists_[side_.positions[row]]) {
        indices[at] = entry.id;
        distances[at++] = metric_ == Metric::dot ? 0.0 - entry.key : entry.key;
      }
    }
  });
}

}  // namespace nearkin
