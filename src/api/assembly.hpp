// Puts together the lists of a distributed job, from the results of its tasks in any order.
#pragma once

#include <optional>
#include <string_view>

#include "api/request.hpp"
#include "search/checkpoint_file.hpp"
#include "search/store.hpp"

namespace nearkin {

// What consecutive rows found in one block, as in `Neighbors`.
struct Edges {
  std::int64_t first_row;
  std::int64_t first_neighbor;
  std::span<const std::int64_t> offsets;
  std::span<const std::int64_t> neighbors;
  std::span<const double> distances;
};

class Assembly {
 public:
  // Without `query_rows` the job is a graph. It checks `options` as a single process does.
  Assembly(std::int64_t corpus_rows, std::optional<std::int64_t> query_rows, std::int64_t num_tasks,
           const Options& options);

  // The k for the tasks, which is unset if only the radius limits a list.
  std::optional<std::int64_t> task_k() const;
  // Opens the checkpoint of the options. `data` tells these blocks and groups from any others.
  void resume(std::string_view data);

  bool is_done(std::int64_t task) const { return done_.at(task) != 0; }
  // What `Part::thresholds` takes for these rows.
  Array<double> thresholds(std::int64_t begin, std::int64_t end) const;
  // Takes a task's result, and saves if that is due.
  void add(std::int64_t task, std::span<const Edges> found);
  // Saves, and lets go of the checkpoint.
  void close();
  // It uses up the lists.
  Neighbors finish(const OutputView* output = nullptr);

 private:
  // Without a cap, it appends to `uncapped` and leaves the store alone.
  void take(const Edges& edges, std::vector<Entry>& uncapped);
  void save();

  Options options_;
  std::int64_t corpus_rows_;
  Request request_;
  Monitor monitor_{{}, {}};
  Store store_;
  std::vector<std::uint8_t> done_;
  std::optional<CheckpointFile> checkpoint_;
  Digest fingerprint_{};
};

}  // namespace nearkin
