#include "corpus/corpus.hpp"

#include <algorithm>

#include "platform/numbers.hpp"
#include "platform/parallel.hpp"

namespace nearkin {
namespace {

constexpr std::int64_t kGrainRows = 1 << 12;

void set_positions(std::span<const int> order, std::span<int> positions) {
  parallel_each(std::ssize(order), kGrainRows, [&](std::int64_t at) {
    if (order[at] != kNoRow) positions[order[at]] = static_cast<int>(at);
  });
}

}  // namespace

bool Arrangement::is_valid(std::int64_t rows) const {
  if (std::ssize(positions) != rows || (!order.empty() && order.back() == kNoRow)) return false;
  for (std::int64_t at = 0; at < std::ssize(order); ++at) {
    const bool starts_leaf = at % kLeafRows == 0;
    const bool is_right = order[at] == kNoRow
                              ? !starts_leaf
                              : order[at] >= 0 && order[at] < rows && positions[order[at]] == at &&
                                    (starts_leaf || order[at - 1] != kNoRow);
    if (!is_right) return false;
  }
  return std::ranges::all_of(positions, [&](int position) {
    return position >= 0 && position < std::ssize(order) && order[position] != kNoRow;
  });
}

Arrangement arrange(const CheckedRows& checked, Array<int> order) {
  if (std::ssize(order) > kMaxRows)
    throw Error("the rows and the gaps in their order are too many");
  Array<int> positions(checked.rows.count);
  set_positions(order, positions);
  parallel_each(checked.rows.count, kGrainRows, [&](std::int64_t row) {
    if (checked.stand_ins[row] != row) positions[row] = positions[checked.stand_ins[row]];
  });
  return {std::move(order), std::move(positions)};
}

Corpus::Corpus(CheckedRows checked, Arrangement arrangement, int metric, bool has_boxes)
    : Arrangement(std::move(arrangement)),
      rows(std::move(checked.rows)),
      facts(std::move(checked.survey.facts)),
      empty_rows(checked.survey.empty_rows),
      repeated_rows(checked.repeated_rows),
      has_negative(checked.survey.has_negative),
      tree({rows, facts, metric}, order, has_boxes) {}

Corpus::Corpus(const Corpus& whole, Arrangement arrangement, int metric)
    : Arrangement(std::move(arrangement)),
      rows(whole.rows),
      facts(whole.facts),
      empty_rows(whole.empty_rows),
      repeated_rows(whole.repeated_rows),
      has_negative(whole.has_negative),
      tree({rows, facts, metric}, order, whole.tree.has_boxes()) {}

Corpus Corpus::relabelled(std::span<const int> labels) const {
  Array<RowFacts> labelled(rows.count);
  parallel_each(rows.count, kGrainRows, [&](std::int64_t row) {
    labelled[row] = facts[row];
    labelled[row].label = labels[row];
  });
  Corpus copy = *this;
  copy.facts = SharedArray(std::move(labelled));
  copy.tree.relabel(order, labels);
  return copy;
}

Corpus Corpus::subset(std::span<const int> chosen, int metric, bool has_gaps) const {
  Arrangement part{{}, Array<int>(rows.count, 0)};
  part.order.reserve(has_gaps ? 2 * chosen.size() : chosen.size());
  while (!chosen.empty()) {
    // The rows of one old leaf at a time.
    const int leaf = positions[chosen[0]] / kLeafRows;
    const auto end =
        std::ranges::partition_point(chosen.first(std::min<std::size_t>(chosen.size(), kLeafRows)),
                                     [&](int row) { return positions[row] / kLeafRows == leaf; });
    const std::size_t count = end - chosen.begin();
    if (has_gaps && part.order.size() % kLeafRows + count > kLeafRows)
      part.order.resize(round_up<std::size_t>(part.order.size(), kLeafRows), kNoRow);
    part.order.insert(part.order.end(), chosen.begin(), end);
    chosen = chosen.subspan(count);
  }
  set_positions(part.order, part.positions);
  return {*this, std::move(part), metric};
}

std::int64_t Slice::entries() const {
  if (!corpus->rows.is_sparse) return count * corpus->rows.columns;
  std::int64_t total = 0;
  for (std::int64_t at = 0; at < count; ++at) total += corpus->rows.length(row(at));
  return total;
}

}  // namespace nearkin
