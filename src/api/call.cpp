#include "api/call.hpp"

#include <array>

#include "api/collect.hpp"
#include "backends/cuda/runtime.hpp"
#include "platform/host.hpp"
#include "platform/pages.hpp"

namespace nearkin {
namespace {

// Fresh pages are much of the cost of collecting, so a large result gets them while a device works.
std::array<PageToucher, 2> make_room(Neighbors& result, std::size_t entries) {
  constexpr std::size_t kLeastEntries = 1 << 20;
  if (entries < kLeastEntries || entries > available_memory() / 3 / sizeof(Entry)) return {};
  result.indices.resize(entries);
  result.distances.resize(entries);
  return {touch_pages(std::as_writable_bytes(std::span(result.indices))),
          touch_pages(std::as_writable_bytes(std::span(result.distances)))};
}

}  // namespace

Call::Call(const Options& options, const SearchOptions& search, const OutputView* output)
    : monitor_(search.progress, search.stop), options_(options), output_(output) {
  check_fold_width(options.fold_width);
  if (output == nullptr) return;
  if (search.radius || search.min_similarity)
    throw UsageError("a radius search is ragged, so it cannot fill two tables");
  if (output->indices == nullptr || output->distances == nullptr)
    throw UsageError("an output table is null");
  if (output->location.memory == Memory::opencl)
    throw UsageError("results cannot go to OpenCL memory");
}

std::pair<Neighbors, Neighbors> Call::answer(const Setup& setup, Job job, const Request& request,
                                             double startup_seconds) {
  if (output_ != nullptr && setup.target().can_reach(output_->location)) {
    cuda::wait_for(output_->location);
    job.tables = {output_->indices, output_->distances, options_.include_self};
  }
  std::pair<Neighbors, Neighbors> result;
  const Found found = [&] {
    // Under a tree of clusters, the host has work of its own between a device's rounds.
    const bool waits = output_ == nullptr && !setup.target().capabilities.is_host &&
                       setup.plan().order != Order::cluster;
    const auto touchers =
        make_room(result.first, waits ? job.a.rows.count * request.k.value_or(0) : 0);
    return run_job(setup.resources(), job, monitor_);
  }();
  const auto fill = [&](Neighbors& lists, const Corpus& own, const Corpus& other, Store& store) {
    lists = collect(own.positions, other.rows.count, store, request, options_, monitor_, output_,
                    std::move(lists));
  };
  fill(result.first, job.a, job.b, *found.of_a);
  if (found.of_b) fill(result.second, job.b, job.a, *found.of_b);
  Stats stats = setup.describe(job, found);
  stats.startup_seconds = startup_seconds;
  stats.compute_seconds = stopwatch_.seconds() - startup_seconds;
  result.first.stats = result.second.stats = stats;
  monitor_.report(1);
  return result;
}

Call Call::part(double first, double last) {
  SearchOptions search{.stop = monitor_.stop()};
  if (monitor_.is_watched())
    search.progress = [stage = Stage{monitor_, first, last}](double done) { stage.report(done); };
  return {options_, search};
}

}  // namespace nearkin
