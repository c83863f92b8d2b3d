// Consecutive rows of an index, which are built and loaded once and then searched by any number of
// jobs.
#pragma once

#include "api/call.hpp"
#include "api/part.hpp"
#include "platform/turns.hpp"

namespace nearkin {

// One search of one tier.
struct Lookup {
  const MatrixView& queries;
  std::span<const std::int64_t> query_groups;
  Request request;
  std::span<const double> thresholds = {};     // As in `Job`.
  std::span<const std::uint8_t> allowed = {};  // As in `Store`.
  std::int64_t num_allowed = 0;
  // Whether the tier may give up its loaded blocks for it, if memory is short.
  bool may_unload = true;
};

class Tier {
 public:
  // `options` must outlive it. Its `k` and `radius` are a guess at the searches to come.
  Tier(Matrix matrix, Array<std::int64_t> labels, const Options& options,
       std::shared_ptr<MemoryMeter> meter);

  const Matrix rows;
  const Array<std::int64_t> groups;

  // Throws what building a tier of these rows would, with their own numbers.
  void check_added(const MatrixView& added) const;
  // Within `call.run`. Indices count from the tier's first row.
  Neighbors search(Call& call, const Lookup& lookup) const;

 private:
  struct Built {
    std::unique_ptr<const Setup> setup;
    Corpus corpus;
    GroupNumbers numbers;
    std::int64_t kept_copies;
  };
  struct Snapshot {
    std::shared_ptr<const Built> built;
    LoadedBlocks loaded = {};  // None if there was no room.
  };

  std::shared_ptr<const Built> build(std::int64_t kept_copies) const;
  std::shared_ptr<const Snapshot> load(const std::shared_ptr<const Built>& built) const;
  std::shared_ptr<const Snapshot> snapshot_for(std::int64_t kept_copies) const;

  const Options& options_;
  std::shared_ptr<MemoryMeter> meter_;
  mutable Latest<Snapshot> latest_;
};

}  // namespace nearkin
