// SIGHUP, SIGINT and SIGTERM end the process at once, with status 128 plus the signal's number and
// no partial output.
#pragma once

#include <functional>
#include <stop_token>

#include "nearkin/io.hpp"

namespace nearkin::cli {

// Call this before any other thread starts.
void watch_signals();

// Runs `work`, during which a signal requests a stop instead. Unless `must_finish`, as for saving a
// checkpoint, the process still ends within a second. A second signal always ends it.
void run_stoppable(bool must_finish, const std::function<void(std::stop_token)>& work);

// Runs `work` to its end before any signal is acted on.
void run_without_signals(const std::function<void()>& work);

// A signal discards the files that are being tracked.
void track(OutputFile& file);
void untrack(OutputFile& file);

// For when a write has failed and the files are discarded. If a pipe's reader had left, this ends
// the process by SIGPIPE, of which shells say nothing.
void exit_if_pipe_broke();

// For when the work has stopped.
[[noreturn]] void exit_for_signal();

}  // namespace nearkin::cli
