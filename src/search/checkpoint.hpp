// The progress of a job in one process, on disk. docs/scaling.md describes the format.
#pragma once

#include "search/checkpoint_file.hpp"
#include "search/schedule.hpp"

namespace nearkin {

class Checkpoint {
 public:
  // Locks `folder`, which it makes if need be. Throws if it is damaged, in use, or from another
  // job. `sides` has a search's queries, if any, and then the data.
  Checkpoint(const std::filesystem::path& folder, double interval_seconds,
             std::span<const CheckedRows* const> sides, Metric metric, const Goal& goal);

  // The arrangement of each side, if there is progress. The job must then go on with those.
  std::vector<Arrangement> take_arrangements() { return std::move(arrangements_); }
  // Where the saved blocks of `a` and `b` start. New blocks that are cut there too redo no work.
  const Ledger& saved_blocks() const { return saved_; }

  // Defines every list in `store`. Saved pairs that `ledger`'s blocks cannot skip are forgotten,
  // so that no neighbour is found twice; the thresholds that they gave are kept.
  void restore(Ledger& ledger, Store& store, const Corpus& corpus);

  bool is_due() const { return file_.is_due(); }
  // `fetch` brings `store` up to date.
  void save(const Ledger& ledger, const Corpus& a, const Corpus& b, const Store& store,
            const std::function<void()>& fetch);

 private:
  // Reads up to the lists, if there is progress.
  std::optional<CheckpointFile::Reader> read_head();

  CheckpointFile file_;
  std::vector<std::int64_t> row_counts_;  // Of each side.
  Digest fingerprint_{};
  std::vector<Arrangement> arrangements_;
  Ledger saved_;
};

// The lists, and then the batches of edges.
void write_store(CheckpointFile::Writer& writer, const Store& store);

}  // namespace nearkin
