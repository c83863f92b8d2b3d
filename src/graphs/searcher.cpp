#include "graphs/searcher.hpp"

#include <algorithm>
#include <atomic>

namespace nearkin {
namespace {

// A batch of this size takes far longer to find than to set up.
constexpr std::int64_t kBatchEntries = 1 << 23;
constexpr std::int64_t kBatchEntriesPerRow = 16;
// The share of what is left that a job is shown as, unless more is expected of it.
constexpr double kUsualShare = 0.08;

}  // namespace

int commonest_label(std::span<const int> rows, std::span<const int> labels,
                    std::int64_t num_labels) {
  Array<int> counts(num_labels, 0);
  parallel_for(std::ssize(rows), 1 << 13, [&](std::int64_t begin, std::int64_t end) {
    // A run at a time, since the threads would otherwise fight over a large component's count.
    for (std::int64_t first = begin, at = begin + 1; at <= end; ++at) {
      if (at < end && labels[rows[at]] == labels[rows[first]]) continue;
      std::atomic_ref(counts[labels[rows[first]]]) += static_cast<int>(at - first);
      first = at;
    }
  });
  return static_cast<int>(std::ranges::max_element(counts) - counts.begin());
}

void RowLists::for_each(const std::function<void(int, std::span<Entry>)>& visit) const {
  for_each_index(corpus.size(), [&](int position) {
    if (corpus.order[position] == kNoRow) return;
    Entry* const list = store.list(position);
    Entry* const end = std::partition(list, list + store.list_size(),
                                      [](const Entry& entry) { return entry.id != kPlaceholder; });
    visit(corpus.order[position], {list, end});
  });
}

Searcher::Searcher(Resources resources, const Corpus& whole, const Options& options)
    : resources_(std::move(resources)),
      whole_(whole),
      options_(options),
      members_(rows_where(whole.order, [](int /*row*/) { return true; })),
      most_entries_(std::max(kBatchEntries, kBatchEntriesPerRow * whole.rows.count)) {
  if (options.memory == 0) return;
  const auto affordable = static_cast<std::int64_t>(options.memory / 4 / sizeof(Entry));
  most_entries_ = std::clamp(affordable, whole.rows.count, most_entries_);
}

Corpus Searcher::subset(const Corpus& corpus, std::span<const int> rows) const {
  return corpus.subset(rows, metric(), resources_.plan.order == Order::cluster);
}

Found Searcher::run(const Job& job) {
  const double first = share_done_;
  const double share =
      (1 - first) * (next_share_ > 0 ? std::exchange(next_share_, 0) : kUsualShare);
  share_done_ += share;
  ProgressFunction progress;
  if (options_.progress) progress = [&](double done) { options_.progress(first + share * done); };
  Monitor monitor(std::move(progress), options_.stop);
  Found found = run_job(resources_, job, monitor);
  total_.tally += found.tally;
  total_.block_rows = std::max(total_.block_rows, found.block_rows);
  return found;
}

Found Searcher::run(Job job, Searched& searched) {
  if (!searched.loaded) searched.loaded = load_corpus(resources_, searched.corpus);
  if (searched.loaded->blocks.empty()) return run(job);
  try {
    job.loaded_b = &*searched.loaded;
    return run(job);
  } catch (const ResultTooLarge&) {
    throw;
  } catch (const OutOfMemory&) {
    // The loaded blocks only save time, so they go first.
    searched.loaded = LoadedBlocks();
    job.loaded_b = nullptr;
    return run(job);
  }
}

void Searcher::search(const Corpus& source, std::span<const int> askers, Searched& searched,
                      const Goal& goal, std::span<const double> thresholds,
                      const std::function<void(const RowLists&)>& take) {
  const std::size_t batch_rows = std::max<std::int64_t>(most_entries_ / goal.k, 1);
  const bool is_graph = &source == &searched.corpus && thresholds.empty() &&
                        std::ssize(askers) == std::ssize(members_) && askers.size() <= batch_rows;
  if (is_graph) return take({source, *run({.a = source, .b = source, .goal = goal}).of_a});
  for (double left = std::exchange(next_share_, 0); !askers.empty();) {
    const std::span<const int> batch = askers.first(std::min(batch_rows, askers.size()));
    const double share = left * static_cast<double>(batch.size()) / std::ssize(askers);
    expect(share);
    left = (left - share) / (1 - share);
    askers = askers.subspan(batch.size());
    const Corpus asking = subset(source, batch);
    take({asking, *run({asking, searched.corpus, goal, thresholds}, searched).of_a});
  }
}

}  // namespace nearkin
