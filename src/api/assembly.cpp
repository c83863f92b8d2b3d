#include "api/assembly.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <numeric>

#include "api/collect.hpp"
#include "platform/parallel.hpp"
#include "search/checkpoint.hpp"

namespace nearkin {
namespace {

Request request_for(std::int64_t corpus_rows, std::optional<std::int64_t> query_rows,
                    const Options& options) {
  if (const std::int64_t rows = std::max(corpus_rows, query_rows.value_or(0)); rows > kMaxRows) {
    throw Error(fmt::format("there are {} rows, and the limit is {}", rows, kMaxRows));
  }
  if (!query_rows) return graph_request(corpus_rows, options);
  refuse_graph_options(options);
  check_query_groups(!options.groups.empty(), {}, *query_rows, true);
  return search_request(corpus_rows, options.metric, search_options(options));
}

// `found` is nearest first. A list that is worst first is a heap, and one that is kept so can be
// merged in a single pass.
void merge(std::span<const Entry> found, std::span<Entry> list) {
  if (!std::is_sorted(list.rbegin(), list.rend(), is_nearer))
    std::sort(list.rbegin(), list.rend(), is_nearer);  // As a checkpoint may have it.
  std::size_t taken = 0;
  while (taken < std::min(found.size(), list.size()) && is_nearer(found[taken], list[taken]))
    ++taken;
  std::size_t next = taken;
  for (auto place = list.begin(); taken > 0; ++place) {
    const bool stays = next < list.size() && is_nearer(found[taken - 1], list[next]);
    *place = stays ? list[next++] : found[--taken];
  }
}

}  // namespace

Assembly::Assembly(std::int64_t corpus_rows, std::optional<std::int64_t> query_rows,
                   std::int64_t num_tasks, const Options& options)
    : options_(options),
      corpus_rows_(corpus_rows),
      request_(request_for(corpus_rows, query_rows, options)),
      store_(request_.goal, Array<double>(query_rows.value_or(corpus_rows), request_.goal.limit),
             monitor_),
      done_(num_tasks) {
  options_.groups = {};
  store_.clear(0, store_.size());
}

std::optional<std::int64_t> Assembly::task_k() const {
  return store_.is_capped() ? std::optional(request_.goal.k) : std::nullopt;
}

void Assembly::resume(std::string_view data) {
  CheckpointFile file(options_.checkpoint, options_.checkpoint_seconds);
  const std::array<std::int64_t, 3> goal{static_cast<int>(options_.metric), request_.goal.k,
                                         std::bit_cast<std::int64_t>(request_.goal.limit)};
  Hasher hasher;
  hasher.add(data.data(), data.size());
  hasher.add(goal.data(), sizeof(goal));
  fingerprint_ = hasher.digest();
  if (auto reader = file.open(fingerprint_)) {
    reader->read_bytes(done_.data(), done_.size());
    reader->read_bytes(store_.list(0), store_.size() * store_.list_size() * sizeof(Entry));
    for (auto batches = reader->read<std::uint64_t>(); batches > 0; --batches) {
      const auto edges = reader->read_array<Array<Entry>>();
      reader->expect(std::ranges::all_of(
          edges, [&](const Entry& edge) { return edge.owner >= 0 && edge.owner < store_.size(); }));
      store_.add_edges(edges);
    }
  }
  checkpoint_ = std::move(file);
}

Array<double> Assembly::thresholds(std::int64_t begin, std::int64_t end) const {
  if (!store_.is_capped()) return {};
  Array<double> values(end - begin);
  for (std::int64_t row = begin; row < end; ++row) {
    values[row - begin] = flip_for(options_.metric, store_.list(row)->key);
  }
  return values;
}

void Assembly::take(const Edges& edges, std::vector<Entry>& uncapped) {
  const auto append = [&](std::int64_t row, std::vector<Entry>& target) {
    for (std::int64_t at = edges.offsets[row]; at < edges.offsets[row + 1]; ++at) {
      target.push_back({flip_for(options_.metric, edges.distances[at]),
                        static_cast<int>(edges.first_neighbor + edges.neighbors[at]),
                        static_cast<int>(edges.first_row + row)});
    }
  };
  const std::int64_t rows = std::ssize(edges.offsets) - 1;
  if (!store_.is_capped()) {
    for (std::int64_t row = 0; row < rows; ++row) append(row, uncapped);
    return;
  }
  parallel_for(rows, 4096, [&](std::int64_t begin, std::int64_t end) {
    std::vector<Entry> found;
    for (std::int64_t row = begin; row < end; ++row, found.clear()) {
      append(row, found);
      const std::int64_t owner = edges.first_row + row;
      if (!found.empty()) merge(found, {store_.list(owner), store_.list(owner + 1)});
    }
  });
}

void Assembly::add(std::int64_t task, std::span<const Edges> found) {
  // The store judges the size of the whole result by the share that is done.
  const auto share =
      static_cast<double>(std::ranges::count(done_, 1) + 1) / static_cast<double>(done_.size());
  monitor_.report(share);
  // A task's edges go in together or not at all, since a checkpoint is saved after a refusal too.
  for (const Edges& edges : found) {
    if (edges.first_row + std::ssize(edges.offsets) - 1 > store_.size())
      throw Error("a task returned a row that does not exist");
  }
  std::vector<Entry> uncapped;
  for (const Edges& edges : found) take(edges, uncapped);
  store_.add_edges(uncapped);
  done_.at(task) = 1;
  if (checkpoint_ && checkpoint_->is_due()) save();
}

void Assembly::save() {
  if (!checkpoint_) return;
  checkpoint_->save(fingerprint_, [&](CheckpointFile::Writer& writer) {
    writer.write_bytes(done_.data(), done_.size());
    write_store(writer, store_);
  });
}

void Assembly::close() {
  try {
    save();
  } catch (const Error&) {
    checkpoint_.reset();
    throw;
  }
  checkpoint_.reset();
}

Neighbors Assembly::finish(const OutputView* output) {
  Array<int> positions(store_.size());
  std::iota(positions.begin(), positions.end(), 0);
  return collect(positions, corpus_rows_, store_, request_, options_, monitor_, output);
}

}  // namespace nearkin
