#include "api/call.hpp"

#include "api/collect.hpp"
#include "backends/cuda/runtime.hpp"

namespace nearkin {

Call::Call(const Options& options, const SearchOptions& search, const OutputView* output)
    : monitor_(search.progress, search.stop),
      stop_(search.stop),
      options_(options),
      output_(output) {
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
  const Found found = run_job(setup.resources(), job, monitor_);
  const auto lists_of = [&](const Corpus& own, const Corpus& other, Store& store) {
    return collect(own.positions, other.rows.count, store, request, options_, monitor_, output_);
  };
  std::pair<Neighbors, Neighbors> result;
  result.first = lists_of(job.a.corpus, job.b, *found.of_a);
  if (found.of_b) result.second = lists_of(job.b, job.a.corpus, *found.of_b);
  Stats stats = setup.describe(job, found);
  stats.startup_seconds = startup_seconds;
  stats.compute_seconds = stopwatch_.seconds() - startup_seconds;
  result.first.stats = result.second.stats = stats;
  monitor_.report(1);
  return result;
}

Call Call::part(double first, double last) {
  SearchOptions search{.stop = stop_};
  if (monitor_.is_watched())
    search.progress = [stage = Stage{monitor_, first, last}](double done) { stage.report(done); };
  return {options_, search};
}

}  // namespace nearkin
