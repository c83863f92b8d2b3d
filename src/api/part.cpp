#include "api/part.hpp"

#include <algorithm>
#include <bit>
#include <map>

#include "api/request.hpp"

namespace nearkin {
namespace {

// Equal rows can stand in for each other only if they share both group and threshold.
Array<std::int64_t> copy_labels_of(const Part& part) {
  Array<std::int64_t> labels(part.thresholds.size());
  std::map<std::pair<std::int64_t, double>, std::int64_t> numbers;
  for (std::size_t row = 0; row < labels.size(); ++row) {
    const double threshold = part.thresholds[row];
    labels[row] = part.groups.empty()
                      ? std::bit_cast<std::int64_t>(threshold)
                      : numbers.try_emplace({part.groups[row], threshold}, row).first->second;
  }
  return labels;
}

}  // namespace

PartInput::PartInput(const Part& part, Metric metric, std::int64_t kept_copies, bool is_queries,
                     GroupNumbers& numbers)
    : input{.matrix = part.rows,
            .is_queries = is_queries,
            .kept_copies = kept_copies,
            .labels = Array<int>(part.groups.size())},
      thresholds(part.thresholds.size()),
      copy_labels_(copy_labels_of(part)) {
  std::ranges::transform(part.groups, input.labels.begin(), [&](std::int64_t group) {
    return numbers.try_emplace(group, static_cast<int>(numbers.size())).first->second;
  });
  std::ranges::transform(part.thresholds, thresholds.begin(),
                         [&](double value) { return flip_for(metric, value); });
  input.copy_labels = copy_labels_.empty() ? part.groups : copy_labels_;
  const std::span bytes = part.prepared.empty() ? std::as_bytes(part.positions) : part.prepared;
  positions.resize(bytes.size() / sizeof(int));
  std::ranges::copy(bytes, std::as_writable_bytes(std::span(positions)).begin());
}

}  // namespace nearkin
