#include "corpus/box_tree.hpp"

#include <algorithm>
#include <array>
#include <bit>

#include "platform/numbers.hpp"
#include "platform/parallel.hpp"

namespace nearkin {

SmallBoxes::SmallBoxes(const Slice& slice, int metric)
    : columns(static_cast<int>(slice.coordinates(metric).size())) {
  constexpr std::int64_t kGrainNodes = 512;
  const std::int64_t used = ceil_div(slice.count, std::int64_t{kBoxRows});
  first_lowest = static_cast<int>(std::bit_ceil<std::uint64_t>(used));
  points.resize(used * kBoxRows * columns);
  labels.resize(std::size_t{2} * first_lowest);
  boxes.resize(labels.size() * 2 * columns);

  const auto box_of = [&](std::int64_t node) { return &boxes[node * 2 * columns]; };
  const auto clear = [&](std::int64_t node) {
    std::fill_n(box_of(node), columns, INFINITY);
    std::fill_n(box_of(node) + columns, columns, -INFINITY);
    labels[node] = kMixedLabels;
  };
  const auto take_in = [&](std::int64_t node, const double* low, const double* high, int label) {
    double* box = box_of(node);
    if (low[0] > high[0]) return;
    labels[node] = box[0] > box[columns] || labels[node] == label ? label : kMixedLabels;
    for (int at = 0; at < columns; ++at) {
      box[at] = std::min(box[at], low[at]);
      box[columns + at] = std::max(box[columns + at], high[at]);
    }
  };
  const Coordinates coordinates = slice.coordinates(metric);
  clear(0);
  parallel_for(first_lowest, kGrainNodes, [&](std::int64_t begin, std::int64_t end) {
    std::array<double, kMostBoxColumns> values{};
    for (std::int64_t box = begin; box < end; ++box) {
      clear(first_lowest + box);
      for (std::int64_t at = box * kBoxRows; box < used && at < (box + 1) * kBoxRows; ++at) {
        values.fill(NAN);
        if (at < slice.count && slice.row(at) != kNoRow) {
          const std::span<const int> rows = slice.leaf(at / kLeafRows).rows();
          coordinates.fetch_ahead(rows, at % kLeafRows);
          coordinates.read(slice.row(at), {}, std::span(values).first(columns));
          take_in(first_lowest + box, values.data(), values.data(), slice.facts_in_turn(at).label);
        }
        for (int column = 0; column < columns; ++column)
          points[(box * columns + column) * kBoxRows + at % kBoxRows] = values[column];
      }
    }
  });
  for (std::int64_t first = first_lowest / 2; first > 0; first /= 2) {
    parallel_for(first, 8 * kGrainNodes, [&](std::int64_t begin, std::int64_t end) {
      for (std::int64_t node = first + begin; node < first + end; ++node) {
        clear(node);
        for (const std::int64_t child : {2 * node, 2 * node + 1})
          take_in(node, box_of(child), box_of(child) + columns, labels[child]);
      }
    });
  }
}

std::size_t SmallBoxes::leaf_bytes(std::int64_t columns) {
  // A complete tree has up to four times as many nodes as boxes with rows.
  constexpr std::size_t kNodes = 4 * kLeafRows / kBoxRows;
  return (kLeafRows + 2 * kNodes) * columns * sizeof(double) + kNodes * sizeof(int);
}

}  // namespace nearkin
