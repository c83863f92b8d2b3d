// `Index`: tiers of consecutive rows, each at least twice as large as the next.
//
//   [ 100,000 rows ][ 8,000 ][ 500 ] + 300 added  ->  [ 100,000 rows ][ 8,000 ][ 800 ]
//
// An addition builds one tier, of the new rows and of the last tiers that would be too small beside
// them. So a row is prepared again only when its tier grows by half, and there are few tiers. A
// tier never changes, and a search goes on with those that it began with. It visits the largest
// first, whose distances then bound the others'.

#include <fmt/format.h>

#include "api/assembly.hpp"
#include "api/tier.hpp"
#include "backends/cuda/resident.hpp"
#include "corpus/bits.hpp"
#include "corpus/stack.hpp"
#include "nearkin/graph.hpp"
#include "platform/option_names.hpp"
#include "tuning/constants.hpp"

namespace nearkin {
namespace {

// There is at least one, and only a single one can be empty.
using Tiers = std::vector<std::shared_ptr<const Tier>>;
using SomeTiers = std::span<const std::shared_ptr<const Tier>>;

std::int64_t rows_in(SomeTiers tiers) {
  std::int64_t rows = 0;
  for (const auto& tier : tiers) rows += tier->rows.rows();
  return rows;
}

std::vector<Matrix> matrices_on_host(SomeTiers tiers) {
  std::vector<Matrix> matrices;
  for (const auto& tier : tiers) matrices.push_back(cuda::to_host(tier->rows));
  return matrices;
}

Array<std::int64_t> groups_in(SomeTiers tiers) {
  Array<std::int64_t> groups;
  for (const auto& tier : tiers)
    groups.insert(groups.end(), tier->groups.begin(), tier->groups.end());
  return groups;
}

bool has_any_width(const Tiers& tiers) {
  return tiers[0]->rows.rows() == 0 && tiers[0]->rows.columns() == 0;
}

void check_addition(const Tiers& tiers, const MatrixView& added,
                    std::span<const std::int64_t> groups) {
  const Tier& last = *tiers.back();
  if (columns_of(added) != last.rows.columns() && !has_any_width(tiers)) {
    throw Error(fmt::format("the index has {} columns, but the added rows have {}",
                            last.rows.columns(), columns_of(added)));
  }
  check_groups(groups, rows_of(added));
  if (last.rows.rows() == 0 || rows_of(added) == 0) return;
  if (std::holds_alternative<CsrView>(added) != last.rows.is_sparse()) {
    throw Error(fmt::format("the index has {0} rows, so the added ones must be {0} too",
                            last.rows.is_sparse() ? "sparse" : "dense"));
  }
  if (groups.empty() != last.groups.empty()) {
    throw UsageError(groups.empty()
                         ? "the index has groups, so the added rows need " + option("groups")
                         : "the index has no groups, so the added rows can have none");
  }
  if (const std::int64_t rows = rows_in(tiers) + rows_of(added); rows > kMaxRows)
    throw Error(fmt::format("that would make {} rows, and the limit is {}", rows, kMaxRows));
  last.check_added(added);
}

// Checks a search, and gives each tier its part of it.
std::vector<Lookup> lookups_for(const Tiers& tiers, const MatrixView& queries, Metric metric,
                                const SearchOptions& search) {
  const std::int64_t rows = rows_in(tiers);
  check_widths(tiers[0]->rows, queries);
  if (search.allow && std::ssize(*search.allow) != rows) {
    throw Error(fmt::format("{} has {} values, but the index has {} rows", option("allow"),
                            search.allow->size(), rows));
  }
  check_query_groups(!tiers[0]->groups.empty() || rows == 0, search.query_groups, rows_of(queries),
                     false);
  const Request request = search_request(rows, metric, search);
  std::vector<Lookup> lookups;
  std::vector<Choices> choices;
  std::int64_t num_allowed = 0;
  for (std::int64_t first = 0; const auto& tier : tiers) {
    Lookup& lookup = lookups.emplace_back(Lookup{queries, search.query_groups, request});
    if (search.allow) lookup.allowed = search.allow->subspan(first, tier->rows.rows());
    lookup.num_allowed = tier->rows.rows() - std::ranges::count(lookup.allowed, std::uint8_t{0});
    num_allowed += lookup.num_allowed;
    choices.push_back({tier->groups, lookup.allowed});
    first += tier->rows.rows();
  }
  if (request.k && *request.k > num_allowed) {
    throw Error(fmt::format("k is {}, but {} leaves only {} of the {} rows", *request.k,
                            option("allow"), num_allowed, rows));
  }
  check_group_sizes(choices, search.query_groups, request.k.value_or(0), "query");
  return lookups;
}

// Searches one tier after another, and merges their lists.
Neighbors search_each(Call& call, const Tiers& tiers, std::span<const Lookup> lookups,
                      const Options& options) {
  const std::int64_t rows = rows_in(tiers);
  const std::int64_t queries = rows_of(lookups[0].queries);
  const auto share_of = [&](std::int64_t some) {
    return static_cast<double>(some) / static_cast<double>(rows);
  };
  Assembly assembly(rows, queries, std::ssize(tiers), options);
  Stats stats;
  for (std::int64_t at = 0, first = 0; at < std::ssize(tiers); ++at) {
    const std::int64_t size = tiers[at]->rows.rows();
    Array<double> thresholds = assembly.thresholds(0, queries);
    for (double& value : thresholds) value = flip_for(options.metric, value);
    Lookup lookup = lookups[at];
    lookup.request = part_request(size, options);
    lookup.thresholds = thresholds;
    Call part = call.part(share_of(first), share_of(first + size));
    const Neighbors found = tiers[at]->search(part, lookup);
    assembly.add(at, std::array{Edges{0, first, found.offsets, found.indices, found.distances}});
    first += size;

    // The largest tier names the device and the route.
    const Stats& own = found.stats;
    const Stats before = at == 0 ? std::exchange(stats, own) : stats;
    stats.candidates_per_row = before.candidates_per_row + own.candidates_per_row;
    stats.tiled_pairs_per_row = before.tiled_pairs_per_row + own.tiled_pairs_per_row;
    stats.multiplied_share = before.multiplied_share + own.multiplied_share * share_of(size);
    stats.filter_seconds = before.filter_seconds + own.filter_seconds;
    stats.peak_memory_bytes = own.peak_memory_bytes;
  }
  Neighbors result = assembly.finish(call.output());
  result.stats = stats;
  result.stats.compute_seconds = call.seconds();
  return result;
}

}  // namespace

class Index::State {
 public:
  State(Matrix rows, const Options& options) : options_(options) {
    refuse_graph_options(options);
    if (!options.checkpoint.empty())
      throw UsageError("an index takes no checkpoint; a single search does");
    check_view(rows, "the data");
    check_groups(options.groups, rows.rows());
    options_.groups = options_.query_groups = {};
    options_.progress = nullptr;
    // Later tiers are copies on the host, and are to be searched where these rows are.
    const Location location = location_of(rows);
    if (location.memory == Memory::cuda &&
        (options.backend == Backend::automatic || options.backend == Backend::cuda)) {
      options_.backend = Backend::cuda;
      if (options.device == 0) options_.device = location.device;
    }
    Call(options_, search_options(options)).run([&] {
      return tiers.set(
          {make_tier(std::move(rows), {options.groups.begin(), options.groups.end()})});
    });
  }

  Latest<Tiers> tiers;

  Neighbors search(const MatrixView& queries, const SearchOptions& search,
                   const OutputView* output) {
    check_view(queries, "the queries");
    Call call(options_, search, output);
    return call.run([&] {
      // One search at a time has the right to all the memory. Without a budget, the others try to
      // make do with what it leaves.
      std::shared_ptr<void> turn = memory_.try_take();
      try {
        if (!turn && options_.memory == 0) return search_tiers(call, queries, search, false);
      } catch (const ResultTooLarge&) {
        throw;
      } catch (const OutOfMemory&) {  // NOLINT(bugprone-empty-catch): it waits for its turn.
      }
      if (!turn) turn = memory_.take();
      return search_tiers(call, queries, search, true);
    });
  }

  void add(const MatrixView& added, const AddOptions& options) {
    check_view(added, "the added rows");
    Call(options_, {.stop = options.stop}).run([&] {
      const std::shared_ptr<void> turn = additions_.take();
      const std::shared_ptr<void> budget = options_.memory != 0 ? memory_.take() : nullptr;
      Tiers kept = *tiers.get();
      check_addition(kept, added, options.groups);
      if (rows_of(added) == 0 && !has_any_width(kept)) return tiers.get();
      if (rows_in(kept) == 0) kept.clear();
      Tiers merged;
      while (!kept.empty() &&
             kept.back()->rows.rows() <
                 std::max(2 * (rows_in(merged) + rows_of(added)), tuning::kLeastTierRows)) {
        merged.insert(merged.begin(), kept.back());
        kept.pop_back();
      }
      std::vector<Matrix> parts = matrices_on_host(merged);
      parts.push_back(cuda::to_host(added));
      Array<std::int64_t> groups = groups_in(merged);
      groups.insert(groups.end(), options.groups.begin(), options.groups.end());
      kept.push_back(make_tier(joined(std::move(parts)), std::move(groups)));
      return tiers.set(std::move(kept));
    });
  }

  Matrix data() const {
    const std::shared_ptr<const Tiers> own = tiers.get();
    const Matrix& first = own->front()->rows;
    if (own->size() == 1 && location_of(first).memory == Memory::host) return first;
    return Call(options_, {}).run([&] { return joined(matrices_on_host(*own)); });
  }

 private:
  Matrix joined(std::vector<Matrix> parts) const {
    for (Matrix& part : parts) {
      if (options_.packed) part = Matrix(as_unsigned(part), part.owner());
    }
    return stacked(parts);
  }

  std::shared_ptr<const Tier> make_tier(Matrix rows, Array<std::int64_t> groups) const {
    return std::make_shared<Tier>(std::move(rows), std::move(groups), options_, meter_);
  }

  Neighbors search_tiers(Call& call, const MatrixView& queries, const SearchOptions& search,
                         bool has_turn) const {
    Tiers own = *tiers.get();
    if (has_any_width(own)) own = {make_tier({DenseView{{}, 0, columns_of(queries)}, nullptr}, {})};
    std::vector<Lookup> lookups = lookups_for(own, queries, options_.metric, search);
    for (Lookup& lookup : lookups) lookup.may_unload = has_turn;
    if (own.size() == 1) return own[0]->search(call, lookups[0]);
    return search_each(call, own, lookups,
                       {.k = search.k,
                        .metric = options_.metric,
                        .radius = search.radius,
                        .min_similarity = search.min_similarity});
  }

  Options options_;
  std::shared_ptr<MemoryMeter> meter_ = std::make_shared<MemoryMeter>();
  Turns additions_;
  Turns memory_;
};

Index::Index(Matrix corpus, const Options& options)
    : state_(std::make_shared<State>(std::move(corpus), options)) {}

Index::Index(const MatrixView& corpus, const Options& options)
    : Index(Matrix(corpus, nullptr), options) {}

Neighbors Index::search(const MatrixView& queries, const SearchOptions& options) const {
  return state_->search(queries, options, nullptr);
}

Stats Index::search(const MatrixView& queries, const SearchOptions& options,
                    const OutputView& output) const {
  return state_->search(queries, options, &output).stats;
}

void Index::add(const MatrixView& rows, const AddOptions& options) { state_->add(rows, options); }

std::int64_t Index::rows() const { return rows_in(*state_->tiers.get()); }
std::int64_t Index::columns() const { return state_->tiers.get()->front()->rows.columns(); }
Matrix Index::data() const { return state_->data(); }
Array<std::int64_t> Index::groups() const { return groups_in(*state_->tiers.get()); }

}  // namespace nearkin
