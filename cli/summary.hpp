// What `graph` and `search` tell about their job.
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
std::string describe_shape(const Matrix& matrix);

// Shape, device, time, a histogram of the k-th distances, and warnings.
std::string summary_of(const Matrix& corpus, bool is_search, const Neighbors& found,
                       const Seconds& seconds);

}  // namespace nearkin::cli
