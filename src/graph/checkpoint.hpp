// A job's progress on disk. docs/scaling.md describes the format.
#pragma once

#include <array>
#include <cstdio>
#include <filesystem>
#include <functional>

#include "core/stopwatch.hpp"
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

  bool is_due() const { return since_save_.seconds() >= wait_seconds_; }
  // `fetch` brings `store` up to date.
  void save(const Ledger& ledger, const Store& store, const std::function<void()>& fetch);

 private:
  using Fingerprint = std::array<std::uint64_t, 2>;
  class Reader;

  // Reads up to the ledger.
  void read_head(Reader& reader);

  std::filesystem::path path_;
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> lock_;
  Job job_;
  Fingerprint fingerprint_{};
  double interval_seconds_;
  double wait_seconds_;
  Stopwatch since_save_;
};

}  // namespace nearkin
