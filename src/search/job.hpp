// Runs one job: it lays out the blocks within the memory that it has, joins them, and starts again
// with smaller ones if less is there than was promised.
#pragma once

#include <optional>

#include "search/checkpoint.hpp"
#include "search/runner.hpp"

namespace nearkin {

// A worker, and the memory that its jobs may use.
struct Resources {
  const Plan& plan;
  const Worker& worker;
  MemoryMeter& meter;
  bool is_host;                // Whether the corpus and the lists count as working memory.
  std::size_t memory;          // 0 allows most of what is free.
  std::size_t max_allocation;  // Of one buffer.
  std::function<std::size_t()> free_bytes;
};

struct Job {
  const Corpus& a;  // Its rows are to get neighbours.
  const Corpus& b;  // In a graph, `a` itself.
  Goal goal;
  // For each row, the key that its neighbours must reach, or none.
  std::span<const double> a_thresholds = {};
  // If set, the rows of another `b` get their neighbours in `a` too, within these thresholds.
  std::optional<std::span<const double>> b_thresholds = {};
  const LoadedBlocks* loaded_b = nullptr;
  Checkpoint* checkpoint = nullptr;
  // If set, gives the `Store::sink` of `a`. It is called anew whenever the job starts again.
  std::function<EdgeSink()> open_sink = {};
  std::span<const std::uint8_t> allowed = {};  // See `Store::allowed`.
  // It becomes `Store::outlet` if the device has the last word on every list.
  std::optional<Outlet> outlet = {};
};

struct Found {
  std::unique_ptr<Store> of_a;
  std::unique_ptr<Store> of_b;
  Tally tally;
  std::int64_t block_rows = 0;
};

// With `loaded_b`, it throws `OutOfMemory` at the first shortage, so that the caller can drop them.
Found run_job(const Resources& resources, const Job& job, Monitor& monitor);

// All the blocks of a corpus for later searches, or none if they would take over half the memory.
LoadedBlocks load_corpus(const Resources& resources, const Corpus& corpus);

}  // namespace nearkin
