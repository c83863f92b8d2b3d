#include "api/part.hpp"

#include <algorithm>
#include <bit>
#include <cstring>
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

Digest digest_of(const Digest& fingerprint, std::span<const int> positions) {
  Hasher hasher;
  hasher.add(fingerprint.data(), sizeof(fingerprint));
  hasher.add(positions.data(), positions.size_bytes());
  return hasher.digest();
}

}  // namespace

PartInput::PartInput(const Part& part, Metric metric, std::int64_t kept_copies, bool is_queries,
                     GroupNumbers& numbers, bool is_being_prepared)
    : input{.matrix = part.rows,
            .is_queries = is_queries,
            .kept_copies = kept_copies,
            .labels = Array<int>(part.groups.size())},
      thresholds(part.thresholds.size()),
      part_(part),
      copy_labels_(copy_labels_of(part)) {
  std::ranges::transform(part.groups, input.labels.begin(), [&](std::int64_t group) {
    return numbers.try_emplace(group, static_cast<int>(numbers.size())).first->second;
  });
  std::ranges::transform(part.thresholds, thresholds.begin(),
                         [&](double value) { return flip_for(metric, value); });
  input.copy_labels = copy_labels_.empty() ? part.groups : copy_labels_;
  input.keeps_form = !part.prepared.empty();
  if (part.prepared.empty() && !is_being_prepared) return;
  input.on_survey = [this, metric](const Survey& survey) {
    const std::int64_t rows = rows_of(part_.rows);
    // Rows that stay on a device have no hashes, and no use for an order.
    if (std::ssize(survey.hashes) != rows) return;
    const std::array<std::int64_t, 3> job{columns_of(part_.rows), static_cast<int>(metric),
                                          std::min(input.kept_copies, rows)};
    Hasher hasher;
    hasher.add(job.data(), sizeof(job));
    hasher.add(part_.groups.data(), part_.groups.size_bytes());
    hasher.add(survey.hashes.data(), std::span(survey.hashes).size_bytes());
    fingerprint_ = hasher.digest();
    if (!part_.prepared.empty()) check_prepared();
  };
}

// [a digest of every row, the job and the positions] [the positions, if any]
Array<std::byte> PartInput::prepared(std::span<const int> positions) const {
  const Digest digest = digest_of(fingerprint_, positions);
  Array<std::byte> bytes(sizeof(digest) + positions.size_bytes());
  std::ranges::copy(std::as_bytes(positions),
                    std::ranges::copy(std::as_bytes(std::span(digest)), bytes.begin()).out);
  return bytes;
}

void PartInput::check_prepared() {
  const std::span bytes = part_.prepared;
  if (bytes.size() > sizeof(Digest) &&
      bytes.size() - sizeof(Digest) == rows_of(part_.rows) * sizeof(int)) {
    positions_.resize(rows_of(part_.rows));
    std::memcpy(positions_.data(), &bytes[sizeof(Digest)], bytes.size() - sizeof(Digest));
  }
  if (!std::ranges::equal(prepared(positions_), bytes))
    throw Error("the part was prepared from other rows, groups or options");
}

}  // namespace nearkin
