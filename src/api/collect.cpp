#include "api/collect.hpp"

#include <algorithm>
#include <array>
#include <atomic>

#include "backends/cuda/runtime.hpp"
#include "platform/clones.hpp"
#include "platform/prefix.hpp"

namespace nearkin {
namespace {

constexpr std::int64_t kGrainRows = 1024;

// Finds each entry's place by counting those before it. Unlike a sort, this has no branch to
// mispredict. Placeholders come last, and are left out.
NEARKIN_VECTOR_CLONES void write_in_order(std::span<const Entry> list, std::int64_t* indices,
                                          double* keys) {
  using Doubles = double __attribute__((vector_size(32)));
  constexpr std::size_t kAtOnce = sizeof(Doubles) / sizeof(double);
  for (std::size_t first = 0; first < list.size(); first += kAtOnce) {
    const std::span<const Entry> own = list.subspan(first, std::min(kAtOnce, list.size() - first));
    Doubles own_keys{};
    Doubles own_ids{};
#pragma GCC unroll 4
    for (std::size_t at = 0; at < kAtOnce; ++at) {
      const Entry& entry = own[std::min(at, own.size() - 1)];
      own_keys[at] = entry.key;
      own_ids[at] = entry.id;
    }
    decltype(own_keys < own_keys) places{};
    for (const Entry& other : list) {
      const auto id = static_cast<double>(other.id);
      places -= (other.key < own_keys) | ((other.key == own_keys) & (id < own_ids));
    }
    for (std::size_t at = 0; at < own.size(); ++at) {
      if (own[at].id == kPlaceholder) continue;
      indices[places[at]] = own[at].id;
      keys[places[at]] = own[at].key;
    }
  }
}

// A device hands over long lists with the worst first.
void sort_list(std::span<Entry> list) {
  std::ranges::reverse(list);
  if (!std::ranges::is_sorted(list, is_nearer)) std::ranges::sort(list, is_nearer);
}

// Each row's neighbours in order.
class Collector {
 public:
  Collector(std::span<const int> positions, Store& store, Metric metric, bool include_self,
            const Monitor& monitor);

  // Where each row's list starts, and where the last ends.
  Array<std::int64_t> offsets(bool is_ragged) const;
  void write(std::span<const std::int64_t> offsets, std::int64_t* indices, double* distances) const;

 private:
  void group_edges();
  // With any placeholders.
  std::span<Entry> list_at(std::int64_t position) const;

  std::span<const int> positions_;
  Store& store_;
  Metric metric_;
  bool include_self_;
  const Monitor& monitor_;
  bool is_sorted_;  // Short lists are put in order only as they are written.
  mutable Array<Entry> edges_;
  Array<std::int64_t> edge_offsets_;  // By position.
};

Collector::Collector(std::span<const int> positions, Store& store, Metric metric, bool include_self,
                     const Monitor& monitor)
    : positions_(positions),
      store_(store),
      metric_(metric),
      include_self_(include_self),
      monitor_(monitor),
      is_sorted_(!store.is_capped() || store.list_size() > kShortList) {
  if (!store.is_capped()) group_edges();
  parallel_for(is_sorted_ ? store.size() : 0, kGrainRows,
               [&](std::int64_t begin, std::int64_t end) {
                 monitor.check();
                 for (std::int64_t position = begin; position < end; ++position)
                   sort_list(list_at(position));
               });
}

void Collector::group_edges() {
  std::vector<Array<Entry>>& batches = store_.edges();
  Array<std::int64_t> counts(store_.size());
  parallel_for(store_.size(), kPrefixGrain, [&](std::int64_t begin, std::int64_t end) {
    std::fill(counts.begin() + begin, counts.begin() + end, 0);
  });
  const auto for_each_batch = [&](const auto& visit) {
    parallel_for(std::ssize(batches), 1, [&](std::int64_t batch, std::int64_t /*end*/) {
      monitor_.check();
      visit(batches[batch]);
    });
  };
  for_each_batch([&](const Array<Entry>& batch) {
    for (const Entry& edge : batch) ++std::atomic_ref(counts[edge.owner]);
  });
  edge_offsets_ = offsets_of(store_.size(), [&](std::int64_t at) { return counts[at]; });
  edges_.resize(edge_offsets_.back());
  for_each_batch([&](Array<Entry>& batch) {
    for (const Entry& edge : batch) {
      edges_[edge_offsets_[edge.owner] + --std::atomic_ref(counts[edge.owner])] = edge;
    }
    batch = Array<Entry>();
  });
}

std::span<Entry> Collector::list_at(std::int64_t position) const {
  if (store_.is_capped()) return {store_.list(position), store_.list(position + 1)};
  return {edges_.data() + edge_offsets_[position], edges_.data() + edge_offsets_[position + 1]};
}

Array<std::int64_t> Collector::offsets(bool is_ragged) const {
  const std::int64_t own = include_self_ ? 1 : 0;
  return offsets_of(std::ssize(positions_), [&](std::int64_t row) {
    if (!is_ragged) return own + store_.list_size();
    const std::span<Entry> list = list_at(positions_[row]);
    return own + std::ssize(list) -
           (store_.is_capped() ? std::ranges::count(list, int{kPlaceholder}, &Entry::id) : 0);
  });
}

void Collector::write(std::span<const std::int64_t> offsets, std::int64_t* indices,
                      double* distances) const {
  parallel_for(std::ssize(positions_), kGrainRows, [&](std::int64_t begin, std::int64_t end) {
    monitor_.check();
    for (std::int64_t row = begin; row < end; ++row) {
      if (!is_sorted_) {
        const std::span<Entry> later = list_at(positions_[std::min(row + 8, end - 1)]);
        for (std::size_t at = 0; at < later.size(); at += 4) __builtin_prefetch(&later[at]);
        __builtin_prefetch(&later.back());
      }
      std::int64_t first = offsets[row];
      if (include_self_) {
        indices[first] = row;
        distances[first++] = 0;
      }
      const std::span<const Entry> list = list_at(positions_[row]);
      const std::span<double> keys(distances + first, distances + offsets[row + 1]);
      if (!keys.empty() && keys.size() == list.size() &&
          (is_sorted_ ? list.back() : list[0]).id == kPlaceholder)
        throw Error(
            "some rows got fewer than k neighbours; this is a fault in nearkin or the device");
      if (is_sorted_) {
        std::ranges::transform(list.first(keys.size()), indices + first, &Entry::id);
        std::ranges::transform(list.first(keys.size()), keys.begin(), &Entry::key);
      } else {
        write_in_order(list, indices + first, keys.data());
      }
      if (metric_ != Metric::dot) continue;
      for (double& key : keys) key = flip_for(metric_, key);
    }
  });
}

}  // namespace

Neighbors collect(std::span<const int> positions, std::int64_t corpus_rows, Store& store,
                  const Request& request, const Options& options, const Monitor& monitor,
                  const OutputView* output) {
  if (!request.wants_others) store.clear(0, store.size());
  const Collector collector(positions, store, options.metric, options.include_self, monitor);
  Neighbors result;
  result.rows = std::ssize(positions);
  result.corpus_rows = corpus_rows;
  result.k = request.k;
  result.metric = options.metric;
  result.offsets = collector.offsets(!request.k || !request.wants_others);
  const std::int64_t entries = result.offsets.back();
  if (output != nullptr && output->location.memory == Memory::host) {
    collector.write(result.offsets, output->indices, output->distances);
    return result;
  }
  check_result_fits(static_cast<double>(entries) * (sizeof(std::int64_t) + sizeof(double)));
  result.indices.resize(entries);
  result.distances.resize(entries);
  collector.write(result.offsets, result.indices.data(), result.distances.data());
  if (output != nullptr) {
    cuda::wait_for(output->location);
    cuda::copy(output->location.device, output->indices, result.indices.data(),
               entries * sizeof(std::int64_t));
    cuda::copy(output->location.device, output->distances, result.distances.data(),
               entries * sizeof(double));
  }
  return result;
}

}  // namespace nearkin
