// What the commands tell about their job.
#pragma once

#include <string>

#include "nearkin/graph.hpp"

namespace nearkin::cli {

// What the command spent outside the engine.
struct Seconds {
  double read = 0;
  // Waiting for the device, which starts while the input is read.
  double startup = 0;
  double write = 0;
};

// Such as "2,002,350 x 931 sparse".
std::string describe_shape(const Matrix& matrix, bool is_packed = false);

// Of at least one value.
std::string histogram_of(std::span<const double> values);

// Two lines: what was done to which rows on which device, and how long it took.
std::string headline(const std::string& rows, const std::string& goal, Metric metric,
                     const Stats& stats, const Seconds& seconds);

// A line, if they are many.
std::string warning_of_empty_rows(const Stats& stats, std::int64_t rows, bool is_search = false);

// Shape, device, time, a histogram of the k-th distances, and warnings.
std::string summary_of(const Matrix& corpus, bool is_packed, bool is_search, const Neighbors& found,
                       const Seconds& seconds);

}  // namespace nearkin::cli
