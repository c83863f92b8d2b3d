// A prepared corpus, and the path of every job that uses it:
//
//   rows -> survey -> set copies aside -> plan -> cluster -> schedule -> joins -> disjoint rows ->
//   store
#pragma once

#include <optional>

#include "graph/backends.hpp"
#include "graph/runner.hpp"

namespace nearkin {

// What a corpus is being prepared for.
struct Purpose {
  Goal goal;
  std::int64_t queries = 0;
  bool is_graph = false;
  std::int64_t kept_copies = kEveryCopy;
  std::int64_t least_columns = 0;  // Sparse matrices are padded to the widest.
  std::span<const std::int64_t> groups = {};
  // Only equal rows with one of these labels are copies. They are at least as fine as `groups`.
  std::span<const std::int64_t> copy_labels = groups;
  // See `Part` for these two.
  std::span<const int> positions = {};
  std::span<const std::byte> prepared = {};
};

// The lists of a job's one or two sides.
struct Found {
  std::unique_ptr<Store> of_a;
  std::unique_ptr<Store> of_b;
  Stats stats;
};

class Engine {
 public:
  // `corpus` must outlive the engine. Only the options that are not `SearchOptions` are kept.
  Engine(const MatrixView& corpus, const Options& options, const Purpose& purpose);

  // What spares later engines for this purpose their preparation; see `prepare_part`.
  static Array<std::byte> prepare(const MatrixView& corpus, const Options& options,
                                  const Purpose& purpose);

  Side& corpus() { return corpus_; }
  const Side& corpus() const { return corpus_; }
  double startup_seconds() const { return target_.startup_seconds; }

  // The other side of a search. Its rows have label -1. For the rest, see `Purpose`.
  Side prepare_queries(const Part& queries, std::span<const std::int64_t> copy_labels,
                       std::int64_t kept_copies);

  // Keeps the corpus's blocks loaded for later searches, if they take at most half of the memory.
  void keep_loaded();

  // A side's thresholds, as reported values by the caller's rows; see `Part`.
  struct Asker {
    Side& side;
    std::span<const double> thresholds = {};
  };

  // Finds the neighbours of `a`, which in a graph is the corpus. With `corpus_asks`, and those
  // thresholds, the corpus finds its neighbours in `a` too.
  Found find(const Asker& a, const std::optional<std::span<const double>>& corpus_asks,
             const Goal& goal, Monitor& monitor);

 private:
  // These set the plan and the corpus. The first says whether it could.
  bool take_prepared(const MatrixView& corpus, const Purpose& purpose);
  void plan_and_arrange(const MatrixView& corpus, const Purpose& purpose);
  Rows make_rows(const MatrixView& view, const std::string& name) const;
  Survey survey(const Rows& rows) const;
  void put_in_order(Side& side, std::span<const std::int64_t> groups,
                    std::span<const int> positions);
  void load_if_room();
  // Fits sketch space again if these queries need it.
  void make_room_for(const Survey& queries);
  std::unique_ptr<Store> make_store(const Asker& asker, const Side& other, const Goal& goal,
                                    const Monitor& monitor) const;
  SideFootprint measure(const Side& side, int list_size) const;
  Budget budget_for(std::size_t wanted_bytes) const;
  Layout lay_out_job(const Pairing& pairing, std::size_t most_bytes) const;
  Stats describe(const Pairing& pairing, const Layout& layout, const Tally& tally) const;

  Options options_;
  int metric_;
  bool is_sparse_;
  std::int64_t columns_;
  Target target_;
  ColumnIds column_ids_;
  MemoryMeter meter_;
  Side corpus_;
  Plan plan_;
  std::unique_ptr<Executor> executor_;
  Cuts loaded_cuts_;
  LoadedBlocks loaded_;
};

}  // namespace nearkin
