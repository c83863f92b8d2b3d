#include "api/call.hpp"

#include "api/collect.hpp"
#include "backends/cuda/runtime.hpp"
#include "platform/host.hpp"

namespace nearkin {
namespace {

// Fresh pages are much of the cost of collecting, so a result gets them while a device works.
OutputView make_room(Neighbors& result, std::int64_t entries,
                     std::array<PageToucher, 2>& touchers) {
  check_result_fits(static_cast<double>(entries) * sizeof(Entry));
  result.indices.resize(entries);
  result.distances.resize(entries);
  // A store asks for room beside those pages, for itself and for the result.
  constexpr std::int64_t kLeastEntries = 1 << 20;
  if (entries >= kLeastEntries && 3 * sizeof(Entry) * entries <= available_memory()) {
    touchers = {touch_pages(std::as_writable_bytes(std::span(result.indices))),
                touch_pages(std::as_writable_bytes(std::span(result.distances)))};
  }
  return {.indices = result.indices.data(), .distances = result.distances.data()};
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

std::optional<Outlet> Call::outlet_for(const Target& target, const Corpus& own,
                                       const Request& request, Neighbors& result,
                                       Touchers& touchers) const {
  const bool keeps_lists = !target.capabilities.is_host && target.capabilities.has_float64;
  if (!keeps_lists || !request.k || !request.wants_others) return std::nullopt;
  if (output_ != nullptr && target.can_reach(output_->location)) {
    cuda::wait_for(output_->location);
    return DeviceTables{output_->indices, output_->distances, options_.include_self};
  }
  if (request.goal.k * sizeof(Entry) > device::Queue::kStagingBytes) return std::nullopt;
  const OutputView tables = output_ != nullptr && output_->location.memory == Memory::host
                                ? *output_
                                : make_room(result, own.rows.count * *request.k, touchers);
  return [&, tables, k = *request.k](std::int64_t first, std::span<const Entry> lists) {
    touchers = {};
    monitor_.check();
    write_tables(std::span(own.order).subspan(first, lists.size() / request.goal.k), lists, k,
                 tables);
  };
}

std::pair<Neighbors, Neighbors> Call::answer(const Setup& setup, Job job, const Request& request,
                                             double startup_seconds) {
  std::pair<Neighbors, Neighbors> result;
  Touchers touchers;
  job.outlet = outlet_for(setup.target(), job.a, request, result.first, touchers);
  const Found found = run_job(setup.resources(), job, monitor_);
  touchers = {};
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
