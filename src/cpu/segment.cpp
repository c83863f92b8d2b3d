#include "cpu/segment.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/numbers.hpp"
#include "core/radix_sort.hpp"
#include "prepare/fetch.hpp"
#include "prepare/sketch.hpp"

namespace nearkin::cpu {
namespace {

// A dense column adds 16 rows in about the time that one posting takes. That holds for as many
// columns as stay in a level-2 cache; later ones must be commoner.
constexpr int kCachedColumns = 48;
constexpr int kCachedShare = 16;
constexpr int kUncachedShare = 6;

// The last bit of a product of two of these is still within float32, so not even a fused sum can
// underflow. A sum is then -0 only if no column is shared.
float to_posting_value(double value) {
  return static_cast<float>(std::copysign(std::max(std::abs(value), 0x1p-50), value));
}

// Rounding the values, their products and their sum, with an allowance for the raised tiny values.
double shortfall(double square, std::size_t entries) {
  const double rounding = std::expm1(0x1p-24 * static_cast<double>(entries + 8));
  return rounding * square + 0x1p-58 * static_cast<double>(entries);
}

// The columns worth storing dense. They take at most as much room as their entries could otherwise.
std::vector<int> choose_dense(std::span<const int> starts, int stride) {
  const auto count_of = [&](int column) -> std::int64_t {
    return starts[column + 1] - starts[column];
  };
  std::vector<int> columns;
  for (int column = 0; column + 1 < std::ssize(starts); ++column) {
    if (count_of(column) * kCachedShare >= stride) columns.push_back(column);
  }
  std::ranges::stable_sort(columns, std::greater(), count_of);
  std::int64_t room = 0;
  for (int at = 0; at < std::ssize(columns); ++at) {
    const std::int64_t count = count_of(columns[at]);
    room += count * std::int64_t{sizeof(Postings) / sizeof(float)} - stride;
    if (room < 0 || (at >= kCachedColumns && count * kUncachedShare < stride)) columns.resize(at);
  }
  return columns;
}

// Fills in the cells, each with its row in place of its column. Returns them by column id.
Array<Ranked> read_cells(const Space& space, const Slice& rows, std::span<RowBound> bounds,
                         Segment& segment) {
  const Side& side = *rows.side;
  const std::int64_t entries = rows.entries();
  if (entries > INT32_MAX) {
    throw Error(
        fmt::format("{} sparse rows may hold at most 2^31 entries on the CPU", Segment::kRows));
  }
  segment.row_offsets.push_back(0);
  segment.cells.resize(entries);
  Array<Ranked> sorted(entries);
  Array<double> values;
  int next = 0;
  for (int row = 0; row < rows.count; ++row) {
    fetch_ahead(rows, row);
    const RowFacts& facts = rows.facts(row);
    const double square = embed_entries(side, facts.id, space, values);
    bounds[row] = product_bound(space, facts, square, shortfall(square, values.size()));
    const int* ids = side.rows.ids + side.rows.offsets[facts.id];
    for (std::size_t at = 0; at < values.size(); ++at, ++next) {
      sorted[next] = {static_cast<std::uint32_t>(ids[at]), next};
      segment.cells[next] = {row, to_posting_value(values[at])};
    }
    segment.row_offsets.push_back(next);
  }
  radix_sort(sorted);
  return sorted;
}

}  // namespace

std::size_t segment_bytes(std::int64_t rows, std::int64_t entries) {
  // At worst, each entry has a column, a match and a pack to itself, and is being sorted.
  return 8 * rows + entries * (sizeof(Segment::Cell) + 2 * sizeof(int) + sizeof(Segment::Column) +
                               sizeof(Postings) + 2 * sizeof(Ranked));
}

Segment build_segment(const Space& space, const Slice& rows, std::span<RowBound> bounds) {
  Segment segment;
  segment.rows = static_cast<int>(rows.count);
  segment.stride = round_up(segment.rows, kScanRows);
  const Array<Ranked> sorted = read_cells(space, rows, bounds, segment);
  segment.spreads = widest_spreads(bounds);

  Array<int> starts;
  for (int at = 0; at < std::ssize(sorted); ++at) {
    if (at == 0 || sorted[at].key != sorted[at - 1].key) starts.push_back(at);
  }
  segment.ids.resize(starts.size());
  segment.columns.assign(starts.size(), {});
  starts.push_back(static_cast<int>(sorted.size()));

  const std::vector<int> dense = choose_dense(starts, segment.stride);
  for (int slot = 0; slot < std::ssize(dense); ++slot) {
    segment.columns[dense[slot]] = {slot, Segment::Column::kDense};
  }
  int packs = 0;
  for (std::size_t at = 0; at < segment.columns.size(); ++at) {
    if (segment.columns[at].end == Segment::Column::kDense) continue;
    segment.columns[at].begin = packs;
    segment.columns[at].end = packs += ceil_div(starts[at + 1] - starts[at], kPackPostings);
  }
  segment.dense_values.assign(dense.size() * segment.stride, -0.0F);
  segment.postings.assign(packs + 1, kNoPostings);

  for (int place = 0; place < std::ssize(segment.columns); ++place) {
    const Segment::Column column = segment.columns[place];
    segment.ids[place] = static_cast<int>(sorted[starts[place]].key);
    for (int at = 0; at < starts[place + 1] - starts[place]; ++at) {
      Segment::Cell& cell = segment.cells[sorted[starts[place] + at].index];
      const int row = std::exchange(cell.column, place);
      if (column.end == Segment::Column::kDense) {
        segment.dense_values[std::int64_t{column.begin} * segment.stride + row] = cell.value;
        continue;
      }
      Postings& pack = segment.postings[column.begin + at / kPackPostings];
      const int shift = 16 * (at % kPackPostings);
      pack.rows = (pack.rows & ~(std::uint64_t{0xffff} << shift)) | static_cast<std::uint64_t>(row)
                                                                        << shift;
      pack.values[at % kPackPostings] = cell.value;
    }
  }
  return segment;
}

void match_columns(const Segment& a, const Segment& b, Array<Segment::Column>& matches) {
  matches.assign(a.ids.size(), {});
  if (a.ids.size() * 32 < b.ids.size()) {  // A few queries.
    for (std::size_t at = 0; at < a.ids.size(); ++at) {
      const auto found = std::ranges::lower_bound(b.ids, a.ids[at]);
      if (found != b.ids.end() && *found == a.ids[at])
        matches[at] = b.columns[found - b.ids.begin()];
    }
    return;
  }
  for (std::size_t in_a = 0, in_b = 0; in_a < a.ids.size() && in_b < b.ids.size();) {
    const int a_id = a.ids[in_a];
    const int b_id = b.ids[in_b];
    const int mask = -static_cast<int>(a_id == b_id);  // A branch would be mispredicted.
    matches[in_a] = {b.columns[in_b].begin & mask, b.columns[in_b].end & mask};
    in_a += static_cast<std::size_t>(a_id <= b_id);
    in_b += static_cast<std::size_t>(b_id <= a_id);
  }
}

}  // namespace nearkin::cpu
