// One thread waits for the signals, so that it can act while the others are blocked on a pipe.

#include "signals.hpp"

#include <unistd.h>

#include <atomic>
#include <csignal>
#include <mutex>
#include <set>
#include <thread>
#include <tuple>

namespace nearkin::cli {
namespace {

struct State {
  std::mutex mutex;
  std::set<OutputFile*> files;
  std::stop_source stop;
  int signal = SIGINT;
  bool is_stoppable = false;
  bool must_finish = false;
};

std::atomic<bool> pipe_broke = false;

// Never destroyed, since the waiting thread outlives main.
State& state() {
  static auto* const instance = new State;
  return *instance;
}

// Returns how the work that is running takes a stop request: not at all, or whether it must finish.
std::optional<bool> request_stop(int signal) {
  const std::lock_guard lock(state().mutex);
  state().signal = signal;
  state().stop.request_stop();
  return state().is_stoppable ? std::optional(state().must_finish) : std::nullopt;
}

void wait_for_signal(sigset_t signals) {
  int signal = 0;
  sigwait(&signals, &signal);
  if (const std::optional<bool> must_finish = request_stop(signal)) {
    // `timeout` signals the process and then its group, which is not a second request.
    std::this_thread::sleep_for(std::chrono::milliseconds(500));
    const timespec no_time{};
    while (sigtimedwait(&signals, nullptr, &no_time) > 0) {
    }
    if (*must_finish) sigwait(&signals, &signal);
  }
  exit_for_signal();
}

}  // namespace

void watch_signals() {
  // A limit on file size is then an error like a full disk.
  if (std::signal(SIGXFSZ, SIG_IGN) == SIG_ERR) throw Error("cannot set up signals");
  // The write then fails too, and the outputs are discarded as for any error.
  if (std::signal(SIGPIPE, [](int) { pipe_broke = true; }) == SIG_ERR) {
    throw Error("cannot set up signals");
  }
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGINT);
  sigaddset(&signals, SIGTERM);
  // Waiting for a signal would undo nohup's request to ignore it.
  struct sigaction hangup{};
  sigaction(SIGHUP, nullptr, &hangup);
  if (hangup.sa_handler != SIG_IGN) sigaddset(&signals, SIGHUP);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  std::thread(wait_for_signal, signals).detach();
}

void run_stoppable(bool must_finish, const std::function<void(std::stop_token)>& work) {
  run_without_signals([&] {
    state().is_stoppable = true;
    state().must_finish = must_finish;
  });
  work(state().stop.get_token());
  run_without_signals([] { state().is_stoppable = false; });
  if (state().stop.stop_requested()) throw Interrupted();
}

void run_without_signals(const std::function<void()>& work) {
  const std::lock_guard lock(state().mutex);
  work();
}

void track(OutputFile& file) {
  run_without_signals([&] { state().files.insert(&file); });
}

void untrack(OutputFile& file) {
  run_without_signals([&] {
    file.discard();
    state().files.erase(&file);
  });
}

void exit_if_pipe_broke() {
  if (pipe_broke && std::signal(SIGPIPE, SIG_DFL) != SIG_ERR) std::ignore = std::raise(SIGPIPE);
}

void exit_for_signal() {
  state().mutex.lock();
  for (OutputFile* file : state().files) file->discard();
  _exit(128 + state().signal);
}

}  // namespace nearkin::cli
