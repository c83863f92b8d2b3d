#include "sketches/sketch.hpp"

#include <algorithm>
#include <bit>
#include <cstring>

#include "corpus/row_math.hpp"
#include "math/metrics.hpp"
#include "platform/clones.hpp"
#include "sketches/projection.hpp"

namespace nearkin {
namespace {

// Where a row's first step lies in its leaf. The next is `strip_rows * step_bytes` further on.
std::size_t row_offset(const SketchLayout& layout, std::size_t width, std::size_t row) {
  return row / layout.strip_rows * layout.strip_rows * width +
         row % layout.strip_rows * layout.step_bytes;
}

void lay_out_row(SketchLayout layout, std::span<const std::int8_t> row, std::byte* target) {
  const std::uint32_t flip = layout.flip * 0x01010101U;
  const std::size_t step_bytes = layout.step_bytes;
  const std::size_t step_stride = layout.strip_rows * step_bytes;
  for (std::size_t offset = 0; offset < step_bytes; offset += sizeof(flip)) {
    std::byte* place = target + offset;
    for (std::size_t at = offset; at < row.size(); at += step_bytes, place += step_stride) {
      std::uint32_t word = 0;
      std::memcpy(&word, &row[at], sizeof(word));
      word ^= flip;
      std::memcpy(place, &word, sizeof(word));
    }
  }
}

// The least peak for which a row's short sums and pairs stay within their norms. Rounding lengthens
// 8 columns by at most √2, and two by half of that.
NEARKIN_VECTOR_CLONES double peak_for_short_sums(std::span<const double> row) {
  double of_sums = 0;
  double of_pairs = 0;
  for (std::size_t first = 0; first < row.size(); first += kShortSumColumns) {
    std::array<double, 2> sums{};
    for (std::size_t at = first; at < std::min(first + kShortSumColumns, row.size()); at += 2) {
      const double pair = row[at] * row[at] + (at + 1 < row.size() ? row[at + 1] * row[at + 1] : 0);
      of_pairs = std::max(of_pairs, pair);
      sums[at / 2 % 2] += pair;
    }
    of_sums = std::max({of_sums, sums[0], sums[1]});
  }
  return 127 * std::max(std::sqrt(of_sums) / (int{kLongestShortSum} - 1.5),
                        std::sqrt(of_pairs) / (int{kLongestPair} - 0.75));
}

// `row_at(at)` gives a row's coordinates, which `prescale` has yet to multiply. `errors` is empty,
// or says how far each row's are from the true ones.
template <class RowAt>
float quantize(const Plan& plan, std::int64_t count, int width, double prescale,
               const RowAt& row_at, std::span<const double> errors, const SketchLayout& layout,
               std::byte* bytes, RowBound* bounds) {
  const Space& space = plan.space;
  RowSize most{};
  for (std::int64_t at = 0; at < count; ++at) {
    const std::span<const double> row = row_at(at);
    const RowSize size = size_of(row);
    most = {std::max({most.peak, size.peak, plan.has_short_sums ? peak_for_short_sums(row) : 0}),
            std::max(most.square, size.square)};
  }
  const bool is_held = is_in_range(most.square * prescale * prescale);
  const float steps =
      is_held ? steps_for(127, most.peak * prescale, std::sqrt(most.square) * prescale) : 1;
  if (count < kLeafRows) std::memset(bytes, layout.flip, std::size_t{kLeafRows} * width);
  std::vector<std::int8_t> rounded(width);
  for (std::int64_t at = 0; at < count; ++at) {
    Rounding rounding = round_row(row_at(at), is_held ? steps * prescale : 0, rounded.data());
    if (!errors.empty())
      rounding.misses = std::pow(std::sqrt(rounding.misses) + errors[at] * steps, 2);
    bounds[at] =
        quantized_bound(space, rounding.square, is_held ? rounding.misses : INFINITY, steps);
    lay_out_row(layout, rounded, bytes + row_offset(layout, width, at));
  }
  return steps;
}

float quantize(const Plan& plan, const Slice& leaf, const SketchLayout& layout, std::byte* bytes,
               RowBound* bounds) {
  Array<double> values(static_cast<std::size_t>(plan.space.width));
  const Coordinates coordinates = leaf.coordinates(plan.space.metric);
  const auto row_at = [&](std::int64_t at) -> std::span<const double> {
    coordinates.fetch_ahead(leaf.rows(), at);
    coordinates.read(leaf.row(at), plan.centre, values);
    if (plan.is_mixed) mix_row(values);
    return values;
  };
  return quantize(plan, leaf.count, plan.sketch_width, plan.space.prescale, row_at, {}, layout,
                  bytes, bounds);
}

// All leaves share one step, which is the unit of their bounds.
float round_for_differences(const Plan& plan, const Slice& leaf, const SketchLayout& layout,
                            std::byte* bytes, RowBound* bounds) {
  const Coordinates coordinates = leaf.coordinates(plan.space.metric);
  Array<double> values(coordinates.size());
  std::vector<std::int8_t> rounded(plan.sketch_width);
  for (std::int64_t at = 0; at < leaf.count; ++at) {
    coordinates.fetch_ahead(leaf.rows(), at);
    coordinates.read(leaf.row(at), plan.centre, values);
    bounds[at] = difference_bound(plan.space,
                                  round_clamped_row(values, plan.space.prescale, rounded.data()));
    lay_out_row(layout, rounded, bytes + row_offset(layout, plan.sketch_width, at));
  }
  return 1;
}

void copy_bits(const Plan& plan, const Slice& leaf, const SketchLayout& layout, std::byte* bytes) {
  const Rows& rows = leaf.corpus->rows;
  std::vector<std::int8_t> padded(plan.sketch_width);
  for (std::int64_t at = 0; at < leaf.count; ++at) {
    const std::span later = rows.bits_of(leaf.row(std::min(at + 4, leaf.count - 1)));
    prefetch(later.data(), later.size());
    std::ranges::copy(rows.bits_of(leaf.row(at)), padded.begin());
    lay_out_row(layout, padded, bytes + row_offset(layout, plan.sketch_width, at));
  }
}

// Calls `put(offset, byte)` for each used bucket.
template <class Put>
float fold(const Plan& plan, const Slice& leaf, const SketchLayout& layout, RowBound* bounds,
           const Put& put) {
  const Coordinates coordinates = leaf.coordinates(plan.space.metric);
  const Rows& rows = coordinates.rows;
  std::vector<std::pair<std::size_t, double>> used;  // The offset and norm of each used bucket.
  used.reserve(leaf.entries());
  Folder folder(plan.buckets, plan.sketch_width);
  Array<double> values;
  double peak = 0;
  double most_square = 0;
  for (std::int64_t at = 0; at < leaf.count; ++at) {
    coordinates.fetch_ahead(leaf.rows(), at);
    const RowFacts facts = leaf.facts(at);
    const double square = read_entries(rows, facts, plan.space, values);
    bounds[at] = product_bound(plan.space, facts, square, 0);
    most_square = std::max(most_square, is_in_range(square) ? square : square_of(values));
    const int* ids = rows.ids + rows.offsets[facts.id];
    for (std::size_t entry = 0; entry < values.size(); ++entry)
      folder.add(ids[entry], values[entry]);
    const std::size_t first = row_offset(layout, plan.sketch_width, at);
    folder.drain([&](unsigned bucket, double norm) {
      const unsigned within = bucket & (layout.step_bytes - 1);
      used.emplace_back(first + std::size_t{bucket - within} * layout.strip_rows + within, norm);
      peak = std::max(peak, norm);
    });
  }
  const float steps = steps_for(255, peak, std::sqrt(most_square));
  for (const auto& [offset, norm] : used) put(offset, static_cast<int>(norm * steps) + 1);
  return steps;
}

LeafBound finish_leaf(const Slice& rows, float steps, RowBound* bounds) {
  std::fill(bounds + rows.count, bounds + kLeafRows, kPaddingBound);
  LeafBound bound = widest_spreads({bounds, bounds + rows.count});
  bound.steps = steps;
  bound.rows = static_cast<int>(rows.count);
  return bound;
}

}  // namespace

double read_entries(const Rows& rows, const RowFacts& facts, const Space& space,
                    Array<double>& values) {
  values.resize(rows.length(facts.id));
  rows.read(facts.id, values.data());
  const double factor = unit_factor(space.metric, facts.norm);
  with_metric(space.metric, [&, prescale = space.prescale]<int kMetric>() {
    for (double& value : values) value = sparse_coordinate(kMetric, value, factor) * prescale;
  });
  const double square = square_of(values);
  if (is_in_range(square)) return square;
  std::ranges::fill(values, 1);
  return INFINITY;
}

NEARKIN_VECTOR_CLONES AxisSums draw_axis(std::span<const float> from, std::span<const float> to,
                                         std::int8_t* __restrict axis) {
  int peak = 0;
  for (std::size_t at = 0; at < from.size(); ++at) {
    peak = std::max(peak, std::bit_cast<int>(std::abs(to[at] - from[at])));
  }
  const float steps = 127 / std::max(std::bit_cast<float>(peak), 1e-30F);
  int sum = 0;
  int square = 0;
  for (std::size_t at = 0; at < from.size(); ++at) {
    const auto value = static_cast<int>((to[at] - from[at]) * steps);
    axis[at] = static_cast<std::int8_t>(value);
    sum += value;
    square += value * value;
  }
  return {sum, std::max(square, 1), std::sqrt(static_cast<float>(square)) / steps};
}

LeafBound widest_spreads(std::span<const RowBound> bounds) {
  LeafBound widest{1, -INFINITY, -INFINITY, 0};
  for (const RowBound& bound : bounds) {
    widest.spread1 = std::max(widest.spread1, bound.spread1);
    widest.spread2 = std::max(widest.spread2, bound.spread2);
  }
  return widest;
}

LeafBound bound_bits(const Plan& plan, const Slice& leaf, RowBound* bounds) {
  for (std::int64_t at = 0; at < leaf.count; ++at)
    bounds[at] = bits_bound(plan.space, leaf.facts(at));
  return finish_leaf(leaf, 1, bounds);
}

LeafBound sketch_leaf(const Plan& plan, const Slice& slice, std::int64_t leaf,
                      const SketchLayout& layout, std::byte* bytes, RowBound* bounds) {
  const Slice rows = slice.leaf(leaf);
  if (plan.space.product == kSignedProducts)
    return finish_leaf(rows, quantize(plan, rows, layout, bytes, bounds), bounds);
  std::memset(bytes, layout.flip, std::size_t{kLeafRows} * plan.sketch_width);
  if (plan.space.product == kDifferences)
    return finish_leaf(rows, round_for_differences(plan, rows, layout, bytes, bounds), bounds);
  if (plan.space.product == kSharedBits) {
    copy_bits(plan, rows, layout, bytes);
    return bound_bits(plan, rows, bounds);
  }
  const auto put = [&](std::size_t offset, int byte) {
    bytes[offset] = static_cast<std::byte>(byte);
  };
  return finish_leaf(rows, fold(plan, rows, layout, bounds, put), bounds);
}

LeafBound project_leaf(const Plan& plan, const Slice& slice, std::int64_t leaf,
                       const SketchLayout& layout, std::byte* bytes, RowBound* bounds) {
  const Slice rows = slice.leaf(leaf);
  const int width = plan.projection->width();
  // An allocator may map a block of this size afresh for each leaf, as it does under Dask.
  thread_local Array<double> coordinates;
  coordinates.resize(rows.count * width);
  Array<double> errors(rows.count);
  plan.projection->apply(plan.space, rows, coordinates.data(), errors.data());
  const auto row_at = [&](std::int64_t at) {
    return std::span(coordinates).subspan(at * width, width);
  };
  return finish_leaf(
      rows, quantize(plan, rows.count, width, 1, row_at, errors, layout, bytes, bounds), bounds);
}

LeafBound fold_leaf(const Plan& plan, const Slice& slice, std::int64_t leaf,
                    const SketchLayout& layout, std::span<std::uint32_t> words, RowBound* bounds) {
  const Slice rows = slice.leaf(leaf);
  auto next = words.begin();
  const float steps = fold(plan, rows, layout, bounds, [&](std::size_t offset, int byte) {
    *next++ = static_cast<std::uint32_t>(offset << 8 | byte);
  });
  std::fill(next, words.end(), 0);
  return finish_leaf(rows, steps, bounds);
}

}  // namespace nearkin
