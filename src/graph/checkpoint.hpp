// The progress of a job in one process, on disk. docs/scaling.md describes the format.
#pragma once

#include "graph/checkpoint_file.hpp"
#include "graph/schedule.hpp"

namespace nearkin {

class Checkpoint {
 public:
  struct Job {
    Side& a;
    Side& b;  // The same, in a graph.
    int metric;
    Goal goal;
  };

  // Locks `folder`, which it makes if need be. If that holds progress, the sides get the order of
  // rows that it was made with. Throws if it is damaged, in use, or from another job.
  Checkpoint(const std::filesystem::path& folder, double interval_seconds, const Job& job);

  // Defines every list in `store`. Saved pairs that `ledger`'s blocks cannot skip are forgotten,
  // so that no neighbour is found twice; the thresholds that they gave are kept.
  void restore(Ledger& ledger, Store& store, const Side& corpus);

  bool is_due() const { return file_.is_due(); }
  // `fetch` brings `store` up to date.
  void save(const Ledger& ledger, const Store& store, const std::function<void()>& fetch);

 private:
  // Reads up to the ledger.
  std::optional<CheckpointFile::Reader> read_order();

  CheckpointFile file_;
  Job job_;
  Digest fingerprint_{};
};

// The lists, and then the batches of edges.
void write_store(CheckpointFile::Writer& writer, const Store& store);

}  // namespace nearkin
