#include "terminal.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <tuple>

#include "nearkin/io.hpp"

namespace nearkin::cli {

void print_result(std::string_view text) {
  OutputFile file("-");
  file.write(text);
  file.commit();
}

void print_message(std::string_view text) {
  std::ignore = std::fwrite(text.data(), 1, text.size(), stderr);
}

std::string histogram_bars(std::span<const std::string> labels,
                           std::span<const std::int64_t> counts) {
  constexpr double kLongest = 40;
  std::size_t label_width = 0;
  for (const std::string& label : labels) label_width = std::max(label_width, label.size());
  std::int64_t most = 1;
  for (const std::int64_t count : counts) most = std::max(most, count);
  std::string text;
  for (std::size_t at = 0; at < counts.size(); ++at) {
    const double share = static_cast<double>(counts[at]) / static_cast<double>(most);
    const std::string bar(static_cast<std::size_t>(std::ceil(share * kLongest)), '#');
    text += fmt::format("  {:>{}} |{} {}\n", labels[at], label_width, bar, with_commas(counts[at]));
  }
  return text;
}

std::string with_commas(std::int64_t count) { return fmt::format("{}", fmt::group_digits(count)); }

std::string format_duration(double seconds) {
  if (seconds < 0.9995) return fmt::format("{:.0f} ms", seconds * 1000);
  if (seconds < 59.95) return fmt::format("{:.1f} s", seconds);
  const std::int64_t whole = std::llround(seconds);
  if (whole < 3600) return fmt::format("{} min {:02} s", whole / 60, whole % 60);
  return fmt::format("{} h {:02} min", whole / 3600, whole / 60 % 60);
}

}  // namespace nearkin::cli
