// What a person sees: bars, counts and times.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

namespace nearkin::cli {

// Writes to standard output, and throws if that fails.
void print_result(std::string_view text);
// Writes to standard error, where a failure must not cost the result.
void print_message(std::string_view text);

// A line for each count: its label, a bar in proportion, and the count.
std::string histogram_bars(std::span<const std::string> labels,
                           std::span<const std::int64_t> counts);

// Such as "2,002,350".
std::string with_commas(std::int64_t count);
// Such as "12 ms", "3.4 s" or "2 h 05 min".
std::string format_duration(double seconds);

}  // namespace nearkin::cli
