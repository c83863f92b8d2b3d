#include "waiting.hpp"

#include <cxxabi.h>
#include <unistd.h>

#include <atomic>
#include <chrono>
#include <future>

namespace nearkin::python {
namespace {

constexpr std::chrono::milliseconds kPollInterval{50};

// Before 3.14, Python unwinds a daemon thread that wants the GIL during shutdown, which aborts the
// process if C++ is on its stack. Such a thread sleeps until the exit instead, as it does in 3.14.
void take_gil(PyThreadState* state) {
  try {
    PyEval_RestoreThread(state);
  } catch (const abi::__forced_unwind&) {
    while (true) pause();
  }
}

}  // namespace

void without_gil(const std::function<void()>& work) {
  PyThreadState* const state = PyEval_SaveThread();
  std::exception_ptr failure;
  try {
    work();
  } catch (...) {
    failure = std::current_exception();
  }
  take_gil(state);
  if (failure) std::rethrow_exception(failure);
}

void interruptibly(nb::handle progress,
                   const std::function<void(ProgressFunction, std::stop_token)>& work) {
  std::atomic<double> share = 0;
  std::stop_source stop;
  std::future<void> job = std::async(
      std::launch::async, [&] { work([&](double done) { share = done; }, stop.get_token()); });
  try {
    for (bool has_ended = false; !has_ended;) {
      without_gil([&] { has_ended = job.wait_for(kPollInterval) == std::future_status::ready; });
      if (PyErr_CheckSignals() != 0) throw nb::python_error();
      if (!progress.is_none()) progress(share.load());
    }
  } catch (const nb::python_error&) {
    stop.request_stop();
    without_gil([&] { job.wait(); });
    throw;
  }
  job.get();
}

}  // namespace nearkin::python
