#include "progress.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>

#include "terminal.hpp"

namespace nearkin::cli {
namespace {

constexpr int kBarWidth = 30;
constexpr const char* kWipeLine = "\r\x1b[K";

}  // namespace

Progress::Progress(bool even_in_log)
    : is_terminal_(isatty(STDERR_FILENO) != 0), even_in_log_(even_in_log) {}

Progress::~Progress() {
  if (is_terminal_ && shown_at_) print_message(kWipeLine);
}

void Progress::show(double done) {
  if (!is_terminal_ && !even_in_log_) return;
  const double now = clock_.seconds();
  done = std::clamp(done, 0.0, 1.0);
  if (!first_ || first_->done == 0) first_ = {now, done};
  if (shown_at_ && now - *shown_at_ < (is_terminal_ ? 0.1 : 60)) return;
  shown_at_ = now;
  std::string text = fmt::format("{:3}%", static_cast<int>(done * 100));
  if (done > first_->done) {
    const double pace = (now - first_->seconds) / (done - first_->done);
    text += fmt::format(", {} left", format_duration(pace * (1 - done)));
  }
  const std::string bar(static_cast<std::size_t>(done * kBarWidth), '#');
  print_message(is_terminal_ ? fmt::format("{}[{:.<{}}] {}", kWipeLine, bar, kBarWidth, text)
                             : fmt::format("progress: {}\n", text));
}

}  // namespace nearkin::cli
