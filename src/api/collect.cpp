#include "api/collect.hpp"

#include <algorithm>
#include <array>
#include <ranges>

#include "backends/cuda/runtime.hpp"
#include "math/metrics.hpp"
#include "platform/clones.hpp"
#include "platform/prefetch.hpp"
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

// With the worst first, as a device keeps its lists.
bool is_sorted(std::span<const Entry> list) {
  return std::ranges::is_sorted(list | std::views::reverse, is_nearer);
}

// Writes the nearest entries of a heap, which if it is long must be sorted.
void write_list(std::span<const Entry> list, std::int64_t* indices, std::span<double> keys) {
  if (keys.size() == list.size() && list[0].id == kPlaceholder)
    throw Error("some rows got fewer than k neighbours; this is a fault in nearkin or the device");
  if (list.size() <= kShortList && !is_sorted(list))
    return write_in_order(list, indices, keys.data());
  const auto nearest = list.last(keys.size()) | std::views::reverse;
  std::ranges::transform(nearest, indices, &Entry::id);
  std::ranges::transform(nearest, keys.begin(), &Entry::key);
}

std::int64_t grain_rows(std::int64_t list_size) { return 1 + (1 << 13) / list_size; }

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
  void write_copies(std::span<const std::int64_t> offsets, std::int64_t* indices,
                    double* keys) const;
  void count_edges();
  // With any placeholders.
  std::span<Entry> list_at(std::int64_t position) const;

  std::span<const int> positions_;
  Store& store_;
  Metric metric_;
  bool include_self_;
  const Monitor& monitor_;
  Array<int> edge_counts_;  // By position.
};

Collector::Collector(std::span<const int> positions, Store& store, Metric metric, bool include_self,
                     const Monitor& monitor)
    : positions_(positions),
      store_(store),
      metric_(metric),
      include_self_(include_self),
      monitor_(monitor) {
  if (!store.is_capped()) count_edges();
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
  if (!store_.is_capped()) {
    write_edges(offsets, indices, distances);
  } else if (!store_.outlet) {
    write_lists(offsets, indices, distances);
  }
  write_copies(offsets, indices, distances);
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
}

// A surplus copy gets the list of its stand-in.
void Collector::write_copies(std::span<const std::int64_t> offsets, std::int64_t* indices,
                             double* keys) const {
  const std::int64_t own = include_self_ ? 1 : 0;
  parallel_each(std::ssize(positions_), 4096, [&](std::int64_t row) {
    const std::int64_t from = store_.edges.row_at(positions_[row]);
    if (from == row) return;
    std::copy(indices + offsets[from] + own, indices + offsets[from + 1],
              indices + offsets[row] + own);
    std::copy(keys + offsets[from] + own, keys + offsets[from + 1], keys + offsets[row] + own);
  });
}

void Collector::write_lists(std::span<const std::int64_t> offsets, std::int64_t* indices,
                            double* distances) const {
  const std::int64_t grain = grain_rows(store_.list_size());
  parallel_for(std::ssize(positions_), grain, [&](std::int64_t begin, std::int64_t end) {
    monitor_.check();
    for (std::int64_t row = begin; row < end; ++row) {
      const int later = positions_[std::min(row + 8, end - 1)];
      prefetch_all(store_.list(later),
                   (std::min(store_.list_size(), kShortList) + 3) * sizeof(Entry));
      if (store_.edges.row_at(positions_[row]) != row) continue;
      const std::span<Entry> list = list_at(positions_[row]);
      if (list.size() > kShortList && !is_sorted(list))
        std::ranges::sort(list | std::views::reverse, is_nearer);
      const std::int64_t first = offsets[row] + (include_self_ ? 1 : 0);
      write_list(list, indices + first, {distances + first, distances + offsets[row + 1]});
    }
  });
}

}  // namespace

void write_tables(std::span<const int> rows, std::span<const Entry> lists, std::int64_t k,
                  const OutputView& tables) {
  const std::int64_t size = std::ssize(lists) / std::ssize(rows);
  parallel_for(std::ssize(rows), grain_rows(size), [&](std::int64_t begin, std::int64_t end) {
    for (std::int64_t at = begin; at < end; ++at) {
      const std::int64_t later = k * std::max(rows[std::min(at + 4, end - 1)], 0);
      prefetch(tables.indices + later, k * sizeof(double) - 1);
      prefetch(tables.distances + later, k * sizeof(double) - 1);
      if (rows[at] == kNoRow) continue;
      const std::int64_t stop = k * (rows[at] + std::int64_t{1});
      write_list(lists.subspan(at * size, size), tables.indices + stop - size,
                 {tables.distances + stop - size, tables.distances + stop});
    }
  });
}

Neighbors collect(std::span<const int> positions, std::int64_t corpus_rows, Store& store,
                  const Request& request, const Options& options, const Monitor& monitor,
                  const OutputView* output, Neighbors result) {
  result.rows = std::ssize(positions);
  result.corpus_rows = corpus_rows;
  result.k = request.k;
  result.metric = options.metric;
  if (store.outlet && std::holds_alternative<DeviceTables>(*store.outlet)) return result;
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
