#include "backends/cpu/sparse/segment.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "platform/numbers.hpp"
#include "platform/radix_sort.hpp"
#include "sketches/sketch.hpp"
#include "tuning/constants.hpp"
#include "tuning/optimizations.hpp"

namespace nearkin::cpu {
namespace {

using namespace tuning;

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

// Fills in the values, each with its row in place of its column. Returns them by column id.
Array<Ranked> read_values(const Space& space, const Slice& rows, std::span<RowBound> bounds,
                          Segment& segment) {
  const Coordinates coordinates = rows.coordinates(space.metric);
  const std::int64_t entries = rows.entries();
  if (entries > INT32_MAX) {
    throw Error(
        fmt::format("{} sparse rows may hold at most 2^31 entries on the CPU", Segment::kRows));
  }
  segment.row_offsets.push_back(0);
  segment.values.resize(entries);
  Array<Ranked> sorted(entries);
  Array<double> values;
  int next = 0;
  for (int row = 0; row < rows.count; ++row) {
    coordinates.fetch_ahead(rows.rows(), row);
    const RowFacts facts = rows.facts(row);
    const double square = read_entries(coordinates.rows, facts, space, values);
    bounds[row] = product_bound(space, facts, square, shortfall(square, values.size()));
    const int* ids = coordinates.rows.ids + coordinates.rows.offsets[facts.id];
    for (std::size_t at = 0; at < values.size(); ++at, ++next) {
      sorted[next] = {static_cast<std::uint32_t>(ids[at]), next};
      const double value = takes_least(space.metric) ? values[at] * values[at] : values[at];
      segment.values[next] = {row, to_posting_value(value)};
    }
    segment.row_offsets.push_back(next);
  }
  radix_sort(sorted);
  return sorted;
}

// Entries by column, and within one by row.
struct Columns {
  struct Entry {
    int row;
    float value;
  };
  Array<int> starts;
  Array<Entry> entries;
};

// It also sets the segment's ids, and the places of its values.
Columns transpose(std::span<const Ranked> sorted, Segment& segment) {
  Columns columns;
  columns.entries.resize(sorted.size());
  for (int at = 0; at < std::ssize(sorted); ++at) {
    if (at == 0 || sorted[at].key != sorted[at - 1].key) {
      columns.starts.push_back(at);
      segment.ids.push_back(static_cast<int>(sorted[at].key));
    }
    Segment::Value& stored = segment.values[sorted[at].index];
    const int place = static_cast<int>(segment.ids.size()) - 1;
    columns.entries[at] = {std::exchange(stored.column, place), stored.value};
  }
  columns.starts.push_back(static_cast<int>(sorted.size()));
  return columns;
}

void merge_into_maxima(Columns& columns) {
  int size = 0;
  for (std::size_t place = 0; place + 1 < columns.starts.size(); ++place) {
    const int first = size;
    for (int at = std::exchange(columns.starts[place], first); at < columns.starts[place + 1];
         ++at) {
      const int set = columns.entries[at].row / Segment::kMaximaRows;
      const float magnitude = std::abs(columns.entries[at].value);
      if (size == first || columns.entries[size - 1].row != set) columns.entries[size++] = {set, 0};
      columns.entries[size - 1].value = std::max(columns.entries[size - 1].value, magnitude);
    }
  }
  columns.starts.back() = size;
}

// `shares` has, for each column, the share of the segment's rows that have it.
ColumnIndex build_index(const Columns& source, int rows, std::span<const float> shares) {
  using Column = ColumnIndex::Column;
  const Array<int>& starts = source.starts;
  ColumnIndex index;
  index.stride = round_up(rows, kScanRows);
  index.columns.assign(starts.size(), {});
  index.scan_cycles = kRowCycles * index.stride;

  const std::vector<int> dense = choose_dense(starts, index.stride);
  for (int slot = 0; slot < std::ssize(dense); ++slot) {
    index.columns[dense[slot]] = {slot, Column::kDense};
    index.scan_cycles += shares[dense[slot]] * kRowCycles * index.stride;
  }
  int packs = 0;
  for (std::size_t place = 0; place < shares.size(); ++place) {
    if (index.columns[place].end == Column::kDense) continue;
    const int count = starts[place + 1] - starts[place];
    index.columns[place] = {packs, packs + ceil_div(count, kPackPostings)};
    packs = index.columns[place].end;
    index.scan_cycles += shares[place] * kEntryCycles * count;
  }
  index.dense_values.assign(dense.size() * index.stride, -0.0F);
  index.postings.assign(packs + 1, kNoPostings);

  for (std::size_t place = 0; place < shares.size(); ++place) {
    const Column column = index.columns[place];
    for (int at = 0; at < starts[place + 1] - starts[place]; ++at) {
      const auto [row, value] = source.entries[starts[place] + at];
      if (column.end == Column::kDense) {
        index.dense_values[std::int64_t{column.begin} * index.stride + row] = value;
        continue;
      }
      Postings& pack = index.postings[column.begin + at / kPackPostings];
      const int shift = 16 * (at % kPackPostings);
      pack.rows = (pack.rows & ~(std::uint64_t{0xffff} << shift)) | static_cast<std::uint64_t>(row)
                                                                        << shift;
      pack.values[at % kPackPostings] = value;
    }
  }
  return index;
}

}  // namespace

std::size_t segment_bytes(std::int64_t rows, std::int64_t entries) {
  // At worst, each entry has a column to itself, and in each index a match and a pack. Sorting
  // takes less than the indexes that follow it.
  constexpr std::size_t kIndexBytes = 2 * sizeof(ColumnIndex::Column) + sizeof(Postings);
  return 8 * rows + entries * (2 * sizeof(Segment::Value) + 4 * sizeof(int) + 2 * kIndexBytes);
}

Segment build_segment(const Space& space, const Slice& rows, std::span<RowBound> bounds) {
  Segment segment;
  segment.rows = static_cast<int>(rows.count);
  Columns columns = transpose(read_values(space, rows, bounds, segment), segment);
  segment.spreads = widest_spreads(bounds);
  Array<float> shares(segment.ids.size());
  for (std::size_t place = 0; place < shares.size(); ++place) {
    shares[place] = static_cast<float>(columns.starts[place + 1] - columns.starts[place]) /
                    static_cast<float>(segment.rows);
  }
  segment.by_row = build_index(columns, segment.rows, shares);

  const double length = static_cast<double>(segment.values.size()) / segment.rows;
  const double opening = Segment::kMaximaRows * (kLoopCycles + kEntryCycles * length);
  if (!is_on(Optimization::maxima) || length > kLongestRowOfMaxima ||
      segment.by_row.scan_cycles < opening)
    return segment;
  merge_into_maxima(columns);
  segment.by_maxima = build_index(columns, ceil_div(segment.rows, Segment::kMaximaRows), shares);
  const double saved = segment.by_row.scan_cycles - segment.by_maxima.scan_cycles;
  segment.most_passing_maxima = std::clamp(static_cast<int>(saved / opening), 0, kScanRows - 1);
  return segment;
}

void match_columns(const Segment& a, const Segment& b, Array<int>& places) {
  const auto nowhere = static_cast<int>(b.ids.size());
  places.assign(a.ids.size(), nowhere);
  if (a.ids.size() * 32 < b.ids.size()) {  // A few queries.
    for (std::size_t at = 0; at < a.ids.size(); ++at) {
      const auto found = std::ranges::lower_bound(b.ids, a.ids[at]);
      if (found != b.ids.end() && *found == a.ids[at])
        places[at] = static_cast<int>(found - b.ids.begin());
    }
    return;
  }
  for (int in_a = 0, in_b = 0; in_a < std::ssize(a.ids) && in_b < nowhere;) {
    const int a_id = a.ids[in_a];
    const int b_id = b.ids[in_b];
    const int mask = -static_cast<int>(a_id == b_id);  // A branch would be mispredicted.
    places[in_a] = (in_b & mask) | (nowhere & ~mask);
    in_a += static_cast<int>(a_id <= b_id);
    in_b += static_cast<int>(b_id <= a_id);
  }
}

}  // namespace nearkin::cpu
