#include "prepare/sketch.hpp"

#include <algorithm>
#include <cstring>

#include "prepare/fetch.hpp"
#include "prepare/projection.hpp"
#include "prepare/row_math.hpp"

namespace nearkin {
namespace {

// Where a row's first step lies in its panel. The next is `strip_rows * step_bytes` further on.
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

template <class SizeAt>
RowSize largest_size(std::int64_t count, const SizeAt& size_at) {
  RowSize most{};
  for (std::int64_t at = 0; at < count; ++at) {
    const RowSize size = size_at(at);
    most = {std::max(most.peak, size.peak), std::max(most.square, size.square)};
  }
  return most;
}

// `row_at(at)` gives a row's coordinates, which `prescale` has yet to multiply, and of which none
// exceeds `most`. `slips` is empty, or says how far each row's are from the true ones.
template <class RowAt>
float quantize(const Space& space, std::int64_t count, int width, double prescale, RowSize most,
               const RowAt& row_at, std::span<const double> slips, const SketchLayout& layout,
               std::byte* bytes, RowBound* bounds) {
  const float steps = steps_for(127, most.peak * prescale, std::sqrt(most.square) * prescale);
  if (count < kPanelRows) std::memset(bytes, layout.flip, std::size_t{kPanelRows} * width);
  std::vector<std::int8_t> rounded(width);
  for (std::int64_t at = 0; at < count; ++at) {
    Rounding rounding = round_row(row_at(at), steps * prescale, rounded.data());
    if (!slips.empty()) rounding.miss = std::pow(std::sqrt(rounding.miss) + slips[at] * steps, 2);
    bounds[at] = quantized_bound(space, rounding.square, rounding.miss, steps);
    lay_out_row(layout, rounded, bytes + row_offset(layout, width, at));
  }
  return steps;
}

float quantize(const Plan& plan, const Slice& panel, const SketchLayout& layout, std::byte* bytes,
               RowBound* bounds) {
  Array<double> values(static_cast<std::size_t>(plan.space.width));
  const auto row_at = [&](std::int64_t at) -> std::span<const double> {
    fetch_ahead(panel, at);
    embed_columns(plan, *panel.side, panel.row(at), values);
    if (plan.is_mixed) mix_row(values);
    return values;
  };
  const bool is_surveyed = !plan.is_mixed && !panel.side->rows.is_sparse;
  const RowSize most = largest_size(panel.count, [&](std::int64_t at) {
    return is_surveyed ? panel.side->survey.sizes[panel.row(at)] : size_of(row_at(at));
  });
  return quantize(plan.space, panel.count, plan.sketch_width, plan.space.prescale, most, row_at, {},
                  layout, bytes, bounds);
}

// Calls `put(offset, byte)` for each used bucket.
template <class Put>
float fold(const Plan& plan, const Slice& panel, const SketchLayout& layout, RowBound* bounds,
           const Put& put) {
  const Side& side = *panel.side;
  std::vector<std::pair<std::size_t, double>> cells;  // The offset and norm of each used bucket.
  cells.reserve(panel.entries());
  Folder folder(plan.buckets, plan.sketch_width);
  Array<double> values;
  double peak = 0;
  double most_square = 0;
  for (std::int64_t at = 0; at < panel.count; ++at) {
    fetch_ahead(panel, at);
    const int row = panel.row(at);
    const double square = embed_entries(side, row, plan.space, values);
    bounds[at] = product_bound(plan.space, side.survey.facts[row], square, 0);
    most_square = std::max(most_square, square);
    const int* ids = side.rows.ids + side.rows.offsets[row];
    for (std::size_t entry = 0; entry < values.size(); ++entry)
      folder.add(ids[entry], values[entry]);
    const std::size_t first = row_offset(layout, plan.sketch_width, at);
    folder.drain([&](unsigned bucket, double norm) {
      const unsigned within = bucket & (layout.step_bytes - 1);
      cells.emplace_back(first + std::size_t{bucket - within} * layout.strip_rows + within, norm);
      peak = std::max(peak, norm);
    });
  }
  const float steps = steps_for(255, peak, std::sqrt(most_square));
  for (const auto& [offset, norm] : cells) put(offset, static_cast<int>(norm * steps) + 1);
  return steps;
}

PanelBound finish_panel(const Slice& rows, float steps, RowBound* bounds) {
  std::fill(bounds + rows.count, bounds + kPanelRows, kPaddingBound);
  PanelBound bound = widest_spreads({bounds, bounds + rows.count});
  bound.steps = steps;
  return bound;
}

}  // namespace

Slice panel_of(const Slice& slice, std::int64_t panel) {
  const std::int64_t first = panel * kPanelRows;
  return {slice.side, slice.begin + first, std::min<std::int64_t>(kPanelRows, slice.count - first)};
}

void embed_columns(int metric, std::span<const double> centre, const Side& side, int row,
                   std::span<double> values) {
  const Rows& rows = side.rows;
  const RowFacts& facts = side.survey.facts[row];
  const double factor = unit_factor(metric, facts.norm);
  if (rows.is_sparse) {
    std::ranges::fill(values, 0);
    // Leaving out the columns that only queries have brings rows nearer, which is safe.
    for (SparseRow entry = rows.sparse_row(row); next_column(entry) < std::ssize(values);
         ++entry.at) {
      values[next_column(entry)] = value_at(entry.values, entry.is_float64, entry.at);
    }
  } else if (rows.is_addressable() && !rows.is_float64) {
    const auto* floats = static_cast<const Unaligned<float>*>(rows.address(row));
    return embed_floats(floats, metric, facts.mean, factor, centre, values);
  } else {
    rows.read(row, values.data());
  }
  embed_row(metric, facts.mean, factor, centre, values);
}

double embed_entries(const Side& side, int row, const Space& space, Array<double>& values) {
  values.resize(side.rows.length(row));
  side.rows.read(row, values.data());
  embed_row(space.metric, 0, unit_factor(space.metric, side.survey.facts[row].norm), {}, values);
  for (double& value : values) value *= space.prescale;
  return square_of(values);
}

PanelBound widest_spreads(std::span<const RowBound> bounds) {
  PanelBound widest{1, -INFINITY, -INFINITY};
  for (const RowBound& bound : bounds) {
    widest.spread1 = std::max(widest.spread1, bound.spread1);
    widest.spread2 = std::max(widest.spread2, bound.spread2);
  }
  return widest;
}

PanelBound sketch_panel(const Plan& plan, const Slice& slice, std::int64_t panel,
                        const SketchLayout& layout, std::byte* bytes, RowBound* bounds) {
  const Slice rows = panel_of(slice, panel);
  if (plan.route != Route::folded)
    return finish_panel(rows, quantize(plan, rows, layout, bytes, bounds), bounds);
  std::memset(bytes, layout.flip, std::size_t{kPanelRows} * plan.sketch_width);
  const auto put = [&](std::size_t offset, int byte) {
    bytes[offset] = static_cast<std::byte>(byte);
  };
  return finish_panel(rows, fold(plan, rows, layout, bounds, put), bounds);
}

PanelBound project_panel(const Plan& plan, const Slice& slice, std::int64_t panel,
                         const SketchLayout& layout, std::byte* bytes, RowBound* bounds) {
  const Slice rows = panel_of(slice, panel);
  const int width = plan.projection->width();
  // An allocator may map a block of this size afresh for each panel, as it does under Dask.
  thread_local Array<double> coordinates;
  coordinates.resize(rows.count * width);
  Array<double> slips(rows.count);
  plan.projection->apply(plan.space, rows, coordinates.data(), slips.data());
  const auto row_at = [&](std::int64_t at) {
    return std::span(coordinates).subspan(at * width, width);
  };
  const RowSize most =
      largest_size(rows.count, [&](std::int64_t at) { return size_of(row_at(at)); });
  return finish_panel(
      rows, quantize(plan.space, rows.count, width, 1, most, row_at, slips, layout, bytes, bounds),
      bounds);
}

PanelBound fold_panel(const Plan& plan, const Slice& slice, std::int64_t panel,
                      const SketchLayout& layout, std::span<std::uint32_t> cells,
                      RowBound* bounds) {
  const Slice rows = panel_of(slice, panel);
  auto next = cells.begin();
  const float steps = fold(plan, rows, layout, bounds, [&](std::size_t offset, int byte) {
    *next++ = static_cast<std::uint32_t>(offset << 8 | byte);
  });
  std::fill(next, cells.end(), 0);
  return finish_panel(rows, steps, bounds);
}

}  // namespace nearkin
