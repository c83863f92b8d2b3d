// One public call: its threads, its clock, its progress, and the way its results go out.
#pragma once

#include <array>
#include <new>

#include "api/request.hpp"
#include "api/setup.hpp"
#include "platform/pages.hpp"
#include "platform/parallel.hpp"
#include "platform/stop.hpp"

namespace nearkin {

class Call {
 public:
  // With `output`, results go to its tables.
  Call(const Options& options, const SearchOptions& search, const OutputView* output = nullptr);

  template <class Work>
  auto run(const Work& work) {
    decltype(work()) result;
    try {
      const StopScope scope(monitor_.stop());
      monitor_.check();
      with_threads(options_.threads, [&] { result = work(); });
    } catch (const std::bad_alloc&) {
      throw OutOfMemory("the host has too little memory for this job");
    }
    return result;
  }

  // Within `run`: does the job, and gives the lists of `a`, and then those of `b` if it has any.
  std::pair<Neighbors, Neighbors> answer(const Setup& setup, Job job, const Request& request,
                                         double startup_seconds);

  // A call for the shares of this one from `first` to `last`. It has no output tables.
  Call part(double first, double last);
  const OutputView* output() const { return output_; }
  double seconds() const { return stopwatch_.seconds(); }

 private:
  using Touchers = std::array<PageToucher, 2>;

  // Where the target can leave the lists of `own`, if they have a fixed length. It may give
  // `result` its arrays, and must not outlive any argument.
  std::optional<Outlet> outlet_for(const Target& target, const Corpus& own, const Request& request,
                                   Neighbors& result, Touchers& touchers) const;

  Monitor monitor_;
  const Options& options_;
  const OutputView* output_;
  Stopwatch stopwatch_;
};

}  // namespace nearkin
