#pragma once

#include <optional>

#include "platform/stopwatch.hpp"

namespace nearkin::cli {

// A bar with the time left on a terminal, which is wiped afterwards. In a log it is a line a minute
// if `even_in_log`, and otherwise nothing.
class Progress {
 public:
  explicit Progress(bool even_in_log);
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress();

  void show(double done);

 private:
  struct Reading {
    double seconds = 0;
    double done = 0;
  };

  bool is_terminal_;
  bool even_in_log_;
  Stopwatch clock_;
  // The pace counts from here, since a job that goes on from a checkpoint does not start at 0.
  std::optional<Reading> first_;
  std::optional<double> shown_at_;
};

}  // namespace nearkin::cli
