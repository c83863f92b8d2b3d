#include "search/store.hpp"

#include <fmt/format.h>

#include "platform/host.hpp"
#include "platform/numbers.hpp"
#include "platform/parallel.hpp"

namespace nearkin {
namespace {

// Asking the system takes longer than a small job.
constexpr std::size_t kSurelyFits = std::size_t{64} << 20;

// The result takes over from the edges in parts, so few are held twice.
constexpr double kBytesPerEdge = 20;

[[noreturn]] void refuse_result(double bytes, std::size_t room) {
  throw ResultTooLarge(fmt::format(
      "the result would take about {}, but only {} of memory is free; ask for fewer neighbours "
      "with a smaller radius or k",
      format_bytes(static_cast<std::size_t>(std::min(bytes, 1e19))),
      format_bytes(room, Rounded::down)));
}

template <class KeyAt>
void set_cutoffs(std::span<double> cutoffs, std::int64_t begin, std::int64_t count,
                 const KeyAt& key_at) {
  parallel_for(count, std::int64_t{64} * kLeafRows, [&](std::int64_t first, std::int64_t last) {
    for (std::int64_t at = begin + first; at < begin + last; ++at) {
      double& cutoff = cutoffs[at / kLeafRows];
      cutoff = at % kLeafRows == 0 ? key_at(at) : std::max(cutoff, key_at(at));
    }
  });
}

}  // namespace

void check_result_fits(double bytes) {
  if (bytes <= kSurelyFits) return;
  const std::size_t room = available_memory();
  if (bytes > static_cast<double>(room)) refuse_result(bytes, room);
}

Store::Store(const Goal& goal, Array<double> thresholds, const Monitor& monitor, const Corpus* own)
    : edges(own != nullptr ? own->rows.count : std::ssize(thresholds),
            own != nullptr ? own->order : std::span<const int>()),
      is_capped_(goal.is_capped()),
      list_size_(is_capped_ ? static_cast<int>(goal.k) : 1),
      thresholds_(std::move(thresholds)),
      monitor_(monitor) {
  check_result_fits(2.0 * sizeof(Entry) * list_size_ * static_cast<double>(size()));
  entries_.resize(thresholds_.size() * list_size_);
  leaf_cutoffs.resize(ceil_div(size(), std::int64_t{kLeafRows}));
  set_cutoffs(leaf_cutoffs, 0, size(), [&](std::int64_t at) { return thresholds_[at]; });
}

void Store::read_cutoffs(std::int64_t begin, std::int64_t count) {
  set_cutoffs(leaf_cutoffs, begin, count, [&](std::int64_t at) { return list(at)->key; });
}

void Store::clear(std::int64_t begin, std::int64_t count) {
  parallel_for(count, 4096, [&](std::int64_t first, std::int64_t last) {
    for (std::int64_t position = begin + first; position < begin + last; ++position) {
      std::fill_n(list(position), list_size_, Entry{thresholds_[position], kPlaceholder, 0});
    }
  });
}

void Store::add_edges(std::span<const Entry> found) {
  if (found.empty()) return;
  if (sink) return sink(found);
  {
    const std::scoped_lock lock(mutex_);
    num_edges_ += std::ssize(found);
    const auto bytes = kBytesPerEdge * static_cast<double>(num_edges_);
    if (bytes > kSurelyFits && room_ == 0) room_ = available_memory();
    const double room = room_ != 0 ? static_cast<double>(room_) : INFINITY;
    if (bytes > std::min(room / 8, 4.0 * kSurelyFits) && expected_edges)
      expected_bytes_ = kBytesPerEdge * std::exchange(expected_edges, nullptr)();
    if (expected_bytes_ > room) refuse_result(expected_bytes_, room_);
    if (bytes > room) refuse_result(bytes / std::max(monitor_.share(), 1e-4), room_);
  }
  edges.add(found);
}

}  // namespace nearkin
