// Ways to let other Python threads run while the library works.
#pragma once

#include <functional>
#include <optional>
#include <stop_token>

#include "module.hpp"
#include "nearkin/graph.hpp"

namespace nearkin::python {

void without_gil(const std::function<void()>& work);

// Runs `work` on a thread of its own, since only the caller's can run Python's signal handlers.
// Meanwhile it passes the share that is done to `progress`, unless that is None. An exception from
// either stops the work, and is thrown once the work has ended.
void interruptibly(nb::handle progress,
                   const std::function<void(ProgressFunction, std::stop_token)>& work);

// Returns `work(options)`, with the options' progress and stop tied to Python's.
template <class Settings, class Work>
auto run(Settings options, nb::handle progress, const Work& work) {
  std::optional<decltype(work(options))> result;
  interruptibly(progress, [&](ProgressFunction report, std::stop_token stop) {
    options.progress = std::move(report);
    options.stop = std::move(stop);
    result = work(options);
  });
  return std::move(*result);
}

}  // namespace nearkin::python
