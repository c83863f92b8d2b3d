#include "api/tier.hpp"

#include "platform/prefix.hpp"
#include "platform/radix_sort.hpp"
#include "tuning/constants.hpp"
#include "tuning/optimizations.hpp"

namespace nearkin {
namespace {

// Enough for the k that most searches ask for.
constexpr std::int64_t kUsualCopies = 256;

// Whether it is quicker to load the allowed rows by themselves than to search all under the mask.
bool pays_to_load_allowed(const Plan& plan, bool is_host, const Lookup& lookup) {
  if (is_forced(Optimization::allowed_subsets)) return true;
  // The CPU's filter passes by the strips of wide rows of which little is allowed.
  const std::int64_t queries = rows_of(lookup.queries);
  if (is_host && plan.route == Route::quantized && queries <= tuning::kMostDirectPairs &&
      plan.sketch_width >= tuning::kLeastMaskedWidth)
    return false;
  const double pairs_per_load = plan.route == Route::boxes ? INFINITY
                                : !plan.has_filter()       ? tuning::kExactPairsPerLoad
                                : is_host                  ? tuning::kFilteredPairsPerLoad
                                                           : tuning::kDevicePairsPerLoad;
  const auto rows = static_cast<double>(lookup.allowed.size());
  const auto allowed = static_cast<double>(lookup.num_allowed);
  const double wasted = static_cast<double>(queries) * (rows - allowed) *
                        (1 / pairs_per_load + tuning::kLoadsPerHiddenShare / allowed);
  return wasted > allowed + rows / tuning::kMaskRowsPerLoad && is_on(Optimization::allowed_subsets);
}

// The corpus has no surplus copies.
Corpus allowed_rows(const Plan& plan, const Corpus& corpus, std::span<const std::uint8_t> allowed) {
  Array<int> chosen =
      indices_where(std::ssize(allowed), [&](std::int64_t row) { return allowed[row] != 0; });
  sort_indices(chosen, [&](int row) { return static_cast<std::uint32_t>(corpus.positions[row]); });
  count(Optimization::allowed_subsets, std::ssize(chosen));
  return corpus.subset(chosen, plan.space.metric, plan.order == Order::cluster);
}

// Equal queries need only one list, unless their groups differ.
Input input_of(const Lookup& lookup, const GroupNumbers& numbers) {
  Input input{.matrix = lookup.queries,
              .is_queries = true,
              .kept_copies = 1,
              .copy_labels = lookup.query_groups};
  for (const std::int64_t group : lookup.query_groups) {
    const auto found = numbers.find(group);
    input.labels.push_back(found != numbers.end() ? found->second : kQueryLabel);
  }
  return input;
}

}  // namespace

Tier::Tier(Matrix matrix, Array<std::int64_t> labels, const Options& options,
           std::shared_ptr<MemoryMeter> meter)
    : rows(std::move(matrix)),
      groups(std::move(labels)),
      options_(options),
      meter_(std::move(meter)) {
  load(build(kUsualCopies));
}

std::shared_ptr<const Tier::Built> Tier::build(std::int64_t kept_copies) const {
  // Any number of searches may follow, so whatever would pay for many queries is made.
  const JobShape shape{
      .goal = part_request(rows.rows(), options_).goal,
      .queries = std::max(rows.rows() / 16, std::min(rows.rows(), std::int64_t{32})),
      .has_groups = !groups.empty()};
  GroupNumbers numbers;
  const PartInput data({rows, groups}, options_.metric, kept_copies, false, numbers);
  auto [setup, checked] = Setup::set_up(data.input, options_, shape, meter_);
  if (checked.size() == rows.rows()) kept_copies = kEveryCopy;
  Corpus corpus = setup->build(std::move(checked));
  return std::make_shared<Built>(
      Built{std::move(setup), std::move(corpus), std::move(numbers), kept_copies});
}

std::shared_ptr<const Tier::Snapshot> Tier::load(const std::shared_ptr<const Built>& built) const {
  return latest_.set({built, load_corpus(built->setup->resources(), built->corpus)});
}

// The latest, unless that has set aside copies which the search needs.
std::shared_ptr<const Tier::Snapshot> Tier::snapshot_for(std::int64_t kept_copies) const {
  std::shared_ptr<const Snapshot> snapshot = latest_.get();
  const std::shared_ptr<const Built> built = snapshot->built;
  if (kept_copies <= built->kept_copies)
    return snapshot->loaded.blocks.empty() ? load(built) : snapshot;
  snapshot = latest_.set({built});  // This frees its blocks.
  return load(build(kEveryCopy));
}

void Tier::check_added(const MatrixView& added) const {
  latest_.get()->built->setup->check({.matrix = added, .name = "the added rows"});
}

Neighbors Tier::search(Call& call, const Lookup& lookup) const {
  const Request& request = lookup.request;
  const bool is_masked = lookup.num_allowed > 0 && lookup.num_allowed < rows.rows();
  // A mask may hide the very copies that were kept.
  std::shared_ptr<const Snapshot> snapshot =
      snapshot_for(is_masked ? kEveryCopy : request.kept_copies());
  const std::shared_ptr<const Built> built = snapshot->built;
  const Setup& setup = *built->setup;
  const Corpus asking = setup.build(setup.check(input_of(lookup, built->numbers)));
  Goal goal = request.goal;
  if (lookup.num_allowed == 0) goal.limit = -INFINITY;
  const auto answer = [&](const Corpus& corpus, const LoadedBlocks* loaded, bool has_hidden_rows) {
    Job job{.a = asking,
            .b = corpus,
            .goal = goal,
            .a_thresholds = lookup.thresholds,
            .loaded_b = loaded};
    if (has_hidden_rows) job.allowed = lookup.allowed;
    return call.answer(setup, job, request, 0).first;
  };
  const auto load_and_answer = [&] {
    if (!is_masked) return answer(built->corpus, nullptr, false);
    return answer(allowed_rows(setup.plan(), built->corpus, lookup.allowed), nullptr, false);
  };
  if (snapshot->loaded.blocks.empty()) return load_and_answer();
  // No budget counts a mask on a device.
  const bool is_host = setup.target().capabilities.is_host;
  const bool loads_allowed = is_masked && ((!is_host && options_.memory != 0) ||
                                           pays_to_load_allowed(setup.plan(), is_host, lookup));
  try {
    return loads_allowed ? load_and_answer() : answer(built->corpus, &snapshot->loaded, is_masked);
  } catch (const ResultTooLarge&) {
    throw;
  } catch (const OutOfMemory&) {
    if (!lookup.may_unload) throw;
  }
  // The loaded blocks only save time, so they go first.
  snapshot = latest_.set({built});
  return load_and_answer();
}

}  // namespace nearkin
