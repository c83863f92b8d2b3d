#include "search/edges.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <numeric>

#include "platform/pages.hpp"

namespace nearkin {
namespace {

constexpr std::size_t kMostBuckets = 256;
constexpr std::size_t kMostChunkEdges = 1 << 14;

void append(EdgeBuckets::Bucket& bucket, std::span<const Entry> edges) {
  while (!edges.empty()) {
    if (bucket.empty() || bucket.back().size() == bucket.back().capacity()) {
      const std::size_t last = bucket.empty() ? 0 : bucket.back().size();
      bucket.emplace_back().reserve(std::min(std::max(4 * last, edges.size()), kMostChunkEdges));
    }
    Array<Entry>& chunk = bucket.back();
    const std::span taken = edges.first(std::min(edges.size(), chunk.capacity() - chunk.size()));
    chunk.insert(chunk.end(), taken.begin(), taken.end());
    edges = edges.subspan(taken.size());
  }
}

}  // namespace

EdgeBuckets::EdgeBuckets(std::int64_t rows, std::span<const int> order)
    : order_(order),
      shift_(static_cast<int>(std::bit_width(rows / kMostBuckets))),
      buckets_((rows + rows_per_bucket() - 1) >> shift_),
      mutexes_(buckets_.size()) {}

void EdgeBuckets::add(std::span<const Entry> edges) {
  // They are sorted first, so that a lock is held only for copying.
  std::array<std::size_t, kMostBuckets + 1> ends{};
  for (const Entry& edge : edges) ++ends[(row_at(edge.owner) >> shift_) + 1];
  std::partial_sum(ends.begin(), ends.end(), ends.begin());
  Array<Entry> sorted(edges.size());
  for (const Entry& edge : edges) sorted[ends[row_at(edge.owner) >> shift_]++] = edge;
  for (std::size_t at = 0, first = 0; at < buckets_.size(); first = ends[at++]) {
    if (ends[at] == first) continue;
    const std::scoped_lock lock(mutexes_[at]);
    append(buckets_[at], std::span(sorted).subspan(first, ends[at] - first));
  }
}

void EdgeBuckets::release(std::size_t bucket) {
  for (Array<Entry>& chunk : buckets_[bucket])
    release_pages(std::as_writable_bytes(std::span(chunk)));
  buckets_[bucket] = {};
}

}  // namespace nearkin
