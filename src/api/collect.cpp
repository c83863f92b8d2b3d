#include "api/collect.hpp"

#include <algorithm>
#include <array>

#include "backends/cuda/runtime.hpp"
#include "math/metrics.hpp"
#include "platform/clones.hpp"
#include "platform/prefix.hpp"

namespace nearkin {
namespace {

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

std::int64_t grain_rows(const Store& store) { return 1 + (1 << 14) / store.list_size(); }

// Each row's neighbours in order.
class Collector {
 public:
  Collector(std::span<const int> positions, Store& store, Metric metric, bool include_self,
            const Monitor& monitor);

  // Where each row's list starts, and where the last ends.
  Array<std::int64_t> offsets(bool is_ragged) const;
  void write(std::span<const std::int64_t> offsets, std::int64_t* indices, double* distances) const;

 private:
  void write_lists(std::span<const std::int64_t> offsets, std::int64_t* indices,
                   double* distances) const;
  void write_edges(std::span<const std::int64_t> offsets, std::int64_t* indices,
                   double* keys) const;
  void count_edges();
  // With any placeholders.
  std::span<Entry> list_at(std::int64_t position) const;

  std::span<const int> positions_;
  Store& store_;
  Metric metric_;
  bool include_self_;
  const Monitor& monitor_;
  bool is_sorted_;          // Short lists are put in order only as they are written.
  Array<int> edge_counts_;  // By position.
};

Collector::Collector(std::span<const int> positions, Store& store, Metric metric, bool include_self,
                     const Monitor& monitor)
    : positions_(positions),
      store_(store),
      metric_(metric),
      include_self_(include_self),
      monitor_(monitor),
      is_sorted_(store.list_size() > kShortList) {
  if (!store.is_capped()) count_edges();
  parallel_for(is_sorted_ ? store.size() : 0, grain_rows(store),
               [&](std::int64_t begin, std::int64_t end) {
                 monitor.check();
                 for (std::int64_t position = begin; position < end; ++position)
                   sort_list(list_at(position));
               });
}

void Collector::count_edges() {
  edge_counts_.assign(store_.size(), 0);
  const std::span<const EdgeBuckets::Bucket> buckets = store_.edges.buckets();
  parallel_each(std::ssize(buckets), 1, [&](std::int64_t bucket) {
    for (const Array<Entry>& chunk : buckets[bucket]) {
      monitor_.check();
      for (const Entry& edge : chunk) ++edge_counts_[edge.owner];
    }
  });
}

std::span<Entry> Collector::list_at(std::int64_t position) const {
  return {store_.list(position), store_.list(position + 1)};
}

Array<std::int64_t> Collector::offsets(bool is_ragged) const {
  const std::int64_t own = include_self_ ? 1 : 0;
  return offsets_of(std::ssize(positions_), [&](std::int64_t row) {
    if (!is_ragged) return own + store_.list_size();
    if (!store_.is_capped()) return own + edge_counts_[positions_[row]];
    const std::span<Entry> list = list_at(positions_[row]);
    return own + std::ssize(list) - std::ranges::count(list, int{kPlaceholder}, &Entry::id);
  });
}

void Collector::write(std::span<const std::int64_t> offsets, std::int64_t* indices,
                      double* distances) const {
  store_.is_capped() ? write_lists(offsets, indices, distances)
                     : write_edges(offsets, indices, distances);
  if (!include_self_ && !is_negated(metric_)) return;
  parallel_for(std::ssize(positions_), 1024, [&](std::int64_t begin, std::int64_t end) {
    for (std::int64_t row = begin; include_self_ && row < end; ++row) {
      indices[offsets[row]] = row;
      distances[offsets[row]] = 0;
    }
    for (std::int64_t at = offsets[begin]; !include_self_ && at < offsets[end]; ++at)
      distances[at] = flip_for(metric_, distances[at]);
  });
}

void Collector::write_edges(std::span<const std::int64_t> offsets, std::int64_t* indices,
                            double* keys) const {
  EdgeBuckets& edges = store_.edges;
  const std::int64_t own = include_self_ ? 1 : 0;
  const std::int64_t each = edges.rows_per_bucket();
  parallel_for(std::ssize(positions_), each, [&](std::int64_t begin, std::int64_t end) {
    std::vector<std::int64_t> ends(&offsets[begin + 1], &offsets[end] + 1);
    for (const Array<Entry>& chunk : edges.buckets()[begin / each]) {
      monitor_.check();
      for (const Entry& edge : chunk) {
        const std::int64_t at = --ends[edges.row_at(edge.owner) - begin];
        indices[at] = edge.id;
        keys[at] = edge.key;
      }
    }
    edges.release(begin / each);
    std::vector<Entry> list;
    for (std::int64_t row = begin; row < end; ++row) {
      monitor_.check();
      const std::int64_t first = ends[row - begin];
      list.resize(offsets[row + 1] - first);
      for (std::int64_t at = first; Entry & entry : list) {
        entry = {keys[at], static_cast<int>(indices[at]), 0};
        ++at;
      }
      std::ranges::sort(list, is_nearer);
      std::ranges::transform(list, indices + first, &Entry::id);
      std::ranges::transform(list, keys + first, &Entry::key);
    }
  });
  // A surplus copy gets the list of its stand-in.
  parallel_each(std::ssize(positions_), each, [&](std::int64_t row) {
    const std::int64_t from = edges.row_at(positions_[row]);
    if (from == row) return;
    std::copy(indices + offsets[from] + own, indices + offsets[from + 1],
              indices + offsets[row] + own);
    std::copy(keys + offsets[from] + own, keys + offsets[from + 1], keys + offsets[row] + own);
  });
}

void Collector::write_lists(std::span<const std::int64_t> offsets, std::int64_t* indices,
                            double* distances) const {
  parallel_for(
      std::ssize(positions_), grain_rows(store_), [&](std::int64_t begin, std::int64_t end) {
        monitor_.check();
        for (std::int64_t row = begin; row < end; ++row) {
          if (!is_sorted_) {
            const std::span<Entry> later = list_at(positions_[std::min(row + 8, end - 1)]);
            for (std::size_t at = 0; at < later.size(); at += 4) __builtin_prefetch(&later[at]);
            __builtin_prefetch(&later.back());
          }
          const std::int64_t first = offsets[row] + (include_self_ ? 1 : 0);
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
        }
      });
}

}  // namespace

Neighbors collect(std::span<const int> positions, std::int64_t corpus_rows, Store& store,
                  const Request& request, const Options& options, const Monitor& monitor,
                  const OutputView* output, Neighbors result) {
  result.rows = std::ssize(positions);
  result.corpus_rows = corpus_rows;
  result.k = request.k;
  result.metric = options.metric;
  if (store.tables) return result;
  if (!request.wants_others) store.clear(0, store.size());
  const Collector collector(positions, store, options.metric, options.include_self, monitor);
  result.offsets = collector.offsets(!request.k || !request.wants_others);
  const std::int64_t entries = result.offsets.back();
  if (output != nullptr && output->location.memory == Memory::host) {
    collector.write(result.offsets, output->indices, output->distances);
    return result;
  }
  const std::int64_t held = store.num_edges() + std::ssize(result.indices);
  check_result_fits(static_cast<double>(entries - held) * sizeof(Entry));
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
