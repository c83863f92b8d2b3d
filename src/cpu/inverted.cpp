#include "cpu/inverted.hpp"

#include <algorithm>
#include <numeric>

#include "core/numbers.hpp"
#include "core/radix_sort.hpp"

namespace nearkin::cpu {
namespace {

// A vector adds 16 rows in about the time that one posting takes.
constexpr int kDenseShare = 16;
// Dense columns may take this many floats per entry of the segment.
constexpr int kDenseRoom = 2;

// No product of two of these is zero, so a sum is -0 only if nothing was added to it.
float to_posting_value(double value) {
  return static_cast<float>(std::copysign(std::max(std::abs(value), 0x1p-60), value));
}

// Rounding the values, their products and their sum, with an allowance for the raised tiny values.
double shortfall(double square, std::size_t entries) {
  const double rounding = std::expm1(0x1p-24 * static_cast<double>(entries + 8));
  return rounding * square + 0x1p-58 * static_cast<double>(entries);
}

// The columns worth storing dense, commonest first.
std::vector<int> choose_dense(std::span<const std::int64_t> starts, int rows) {
  const auto count_of = [&](int column) { return starts[column + 1] - starts[column]; };
  std::vector<int> columns;
  for (int column = 0; column + 1 < std::ssize(starts); ++column) {
    if (count_of(column) * kDenseShare >= round_up(rows, kScanRows)) columns.push_back(column);
  }
  std::ranges::stable_sort(columns, std::greater(), count_of);
  columns.resize(std::min<std::size_t>(columns.size(),
                                       kDenseRoom * starts.back() / round_up(rows, kScanRows)));
  return columns;
}

}  // namespace

std::size_t segment_bytes(std::int64_t rows, std::int64_t entries) {
  // Two postings, dense room, a column's three numbers and its match, and the sort while building.
  return 16 * rows +
         (2 * sizeof(Segment::Posting) + kDenseRoom * sizeof(float) + 20 + 32) * entries;
}

Segment build_segment(const Space& space, CpuBlock& block, std::int64_t segment) {
  const Side& side = *block.slice.side;
  const std::int64_t first = segment * Segment::kRows;
  Segment built;
  built.rows = static_cast<int>(std::min<std::int64_t>(Segment::kRows, block.slice.count - first));
  const std::int64_t entries = Slice{&side, block.slice.begin + first, built.rows}.entries();
  if (entries > INT32_MAX) throw Error("4096 sparse rows may hold at most 2^31 entries on the CPU");
  built.row_offsets.push_back(0);
  built.by_row.reserve(entries);
  Array<Ranked> sorted;
  sorted.reserve(entries);
  Array<double> values;
  for (int row = 0; row < built.rows; ++row) {
    const RowFacts& facts = block.facts[first + row];
    const double square = embed_entries(side, facts.id, space, values);
    block.bounds[first + row] =
        product_bound(space, facts, square, shortfall(square, values.size()));
    const int* ids = side.rows.ids + side.rows.offsets[facts.id];
    for (std::size_t at = 0; at < values.size(); ++at) {
      sorted.push_back({static_cast<std::uint32_t>(ids[at]), static_cast<int>(sorted.size())});
      built.by_row.push_back({row, to_posting_value(values[at])});  // The row, for now.
    }
    built.row_offsets.push_back(std::ssize(sorted));
  }
  built.spreads = widest_spreads({&block.bounds[first], static_cast<std::size_t>(built.rows)});
  radix_sort(sorted);

  Array<std::int64_t> starts;
  for (std::int64_t at = 0; at < entries; ++at) {
    if (at > 0 && sorted[at].key == sorted[at - 1].key) continue;
    built.ids.push_back(static_cast<int>(sorted[at].key));
    starts.push_back(at);
  }
  starts.push_back(entries);

  const std::vector<int> dense = choose_dense(starts, built.rows);
  const std::int64_t stride = round_up(built.rows, kScanRows);
  built.dense_slots.assign(built.ids.size(), -1);
  for (int slot = 0; slot < std::ssize(dense); ++slot) built.dense_slots[dense[slot]] = slot;
  built.dense_values.assign(dense.size() * stride, 0.0F);
  built.by_column.reserve(entries);
  built.column_offsets.push_back(0);
  for (int column = 0; column < std::ssize(built.ids); ++column) {
    const int slot = built.dense_slots[column];
    for (std::int64_t at = starts[column]; at < starts[column + 1]; ++at) {
      Segment::Posting& posting = built.by_row[sorted[at].index];
      if (slot >= 0) built.dense_values[slot * stride + posting.index] = posting.value;
      if (slot < 0) built.by_column.push_back(posting);
      posting.index = column;
    }
    built.column_offsets.push_back(std::ssize(built.by_column));
  }
  return built;
}

Array<int> match_columns(const Segment& a, const Segment& b) {
  Array<int> matches(a.ids.size(), -1);
  if (a.ids.size() * 32 < b.ids.size()) {  // A few queries.
    for (std::size_t at = 0; at < a.ids.size(); ++at) {
      const auto found = std::ranges::lower_bound(b.ids, a.ids[at]);
      if (found != b.ids.end() && *found == a.ids[at])
        matches[at] = static_cast<int>(found - b.ids.begin());
    }
    return matches;
  }
  for (std::size_t in_a = 0, in_b = 0; in_a < a.ids.size() && in_b < b.ids.size();) {
    const int a_id = a.ids[in_a];
    const int b_id = b.ids[in_b];
    matches[in_a] = a_id == b_id ? static_cast<int>(in_b) : -1;
    in_a += static_cast<std::size_t>(a_id <= b_id);
    in_b += static_cast<std::size_t>(b_id <= a_id);
  }
  return matches;
}

void scan_segment(Scorer& scorer, Range rows, std::int64_t b_segment,
                  std::span<const int> matches) {
  const std::int64_t a_segment = rows.begin / Segment::kRows;
  const Segment& a = scorer.a.segments[a_segment];
  const Segment& b = scorer.b.segments[b_segment];
  const std::int64_t first_b = b_segment * Segment::kRows;
  const int stride = round_up(b.rows, kScanRows);
  const bool is_own_segment = scorer.is_diagonal && a_segment == b_segment;

  // Largest finite values stand in for infinity, which would make NaN beside its opposite.
  constexpr float kHuge = 0x1p126F;
  const auto need_of = [&](Demand demand, const RowBound& bound, const Segment& other) {
    const float need =
        need_against(demand, bound.weight2, other.spreads.spread1, other.spreads.spread2);
    return need > -kHuge ? need : -kHuge;
  };
  Array<float> needs(stride, kHuge);
  Array<float> halves(stride, kHuge);
  const auto refresh = [&](int row) {
    if (scorer.of_b == nullptr) return;
    needs[row] = need_of(scorer.of_b->demand(first_b + row), scorer.b.bounds[first_b + row], a);
  };
  for (int row = 0; row < b.rows; ++row) {
    halves[row] = scorer.b.bounds[first_b + row].half_square;
    refresh(row);
  }

  Array<float> sums(stride, -0.0F);
  Array<ScanHit> hits(stride);
  std::vector<const float*> dense_columns;
  std::vector<float> dense_weights;
  for (std::int64_t i = rows.begin; i < rows.end; ++i) {
    const auto row = static_cast<int>(i % Segment::kRows);
    dense_columns.clear();
    dense_weights.clear();
    bool is_touched = false;
    for (std::int64_t at = a.row_offsets[row]; at < a.row_offsets[row + 1]; ++at) {
      const int column = matches[a.by_row[at].index];
      if (column < 0) continue;
      is_touched = true;
      const float weight = a.by_row[at].value;
      if (const std::int64_t slot = b.dense_slots[column]; slot >= 0) {
        dense_columns.push_back(&b.dense_values[slot * stride]);
        dense_weights.push_back(weight);
        continue;
      }
      const Segment::Posting* last = b.by_column.data() + b.column_offsets[column + 1];
      for (const auto* posting = b.by_column.data() + b.column_offsets[column]; posting < last;
           ++posting) {
        sums[posting->index] += weight * posting->value;
      }
    }
    if (!is_touched) continue;
    const int begin = is_own_segment ? row / kScanRows * kScanRows : 0;
    std::fill_n(sums.begin(), begin, -0.0F);
    const RowBound& bound = scorer.a.bounds[i];
    const int count = scorer.kernels.scan(
        {sums.data(), dense_columns.data(), dense_weights.data(),
         static_cast<int>(dense_columns.size()), need_of(scorer.of_a.demand(i), bound, b),
         bound.half_square, needs.data(), halves.data(), begin, stride, hits.data()});
    for (const ScanHit& hit : std::span(hits).first(count)) {
      scorer.consider(i, first_b + hit.b, hit.product);
      refresh(hit.b);
    }
  }
}

}  // namespace nearkin::cpu
