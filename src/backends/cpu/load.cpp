#include "backends/cpu/load.hpp"

#include <algorithm>

#include "backends/cpu/dense/bit_tiler.hpp"
#include "backends/cpu/dense/strip_filter.hpp"
#include "platform/parallel.hpp"
#include "sketches/projection.hpp"

namespace nearkin::cpu {
namespace {

// Dense rows are copied if kernels cannot read them where they are, or if they are so narrow that
// several share a cache line.
std::size_t copied_row_bytes(const Plan& plan, const Rows& rows) {
  if (rows.is_sparse || plan.route == Route::bits) return 0;
  const bool is_copied =
      !rows.is_addressable() || plan.route == Route::boxes || has(plan.space.metric, kSphere);
  return is_copied ? rows.columns * rows.value_bytes() : 0;
}

void allocate(const Plan& plan, std::int64_t leaves, int width, Sketches& target) {
  target.has_short_sums = plan.has_short_sums;
  target.sketch_width = width;
  target.bytes.resize(leaves * kLeafRows * width);
  target.bounds.resize(leaves * kLeafRows);
  target.leaves.resize(leaves);
  target.terms.resize(width > 0 ? target.bounds.size() : 0);
}

void sketch(decltype(sketch_leaf)* make, const Plan& plan, const Slice& slice, std::int64_t leaf,
            Sketches& target) {
  const std::int64_t first = leaf * kLeafRows;
  target.leaves[leaf] = make(plan, slice, leaf, kLayout, &target.bytes[first * target.sketch_width],
                             &target.bounds[first]);
  for (std::int64_t row = first; row < first + kLeafRows; ++row)
    target.terms[row] = {target.bounds[row].half_square, target.bounds[row].weight2};
}

void load_leaf(const Plan& plan, std::int64_t leaf, CpuBlock& block) {
  const Slice& slice = block.slice;
  const Rows& rows = slice.corpus->rows;
  const std::size_t row_bytes = copied_row_bytes(plan, rows);
  const Range own = leaf_rows(block, leaf);
  for (std::int64_t at = own.begin; at < std::min(own.begin + kLeafRows, slice.count); ++at) {
    block.facts[at] = slice.facts(at);
    const int row = slice.row(std::min(at, own.end - 1));
    if (rows.is_sparse) block.extents[at] = {rows.offsets[row], rows.offsets[row + 1]};
    std::byte* copy = block.values.data() + at * row_bytes;
    if (row_bytes > 0) rows.copy(row, copy);
    if (!block.addresses.empty())
      block.addresses[at] = rows.is_addressable() ? rows.address(row) : copy;
  }
  if (block.labels.empty()) return;
  for (std::int64_t at = own.begin; at < own.begin + kLeafRows; ++at)
    block.labels[at] = block.facts[std::min(at, own.end - 1)].label;
  if (plan.route == Route::bits) {
    block.leaves[leaf] = bound_bits(plan, slice.leaf(leaf), &block.bounds[own.begin]);
    return transpose_bits(
        slice.leaf(leaf),
        std::span(block.bit_columns).subspan(leaf * bit_columns_of(plan), bit_columns_of(plan)));
  }
  sketch(sketch_leaf, plan, slice, leaf, block);
  if (plan.projection) sketch(project_leaf, plan, slice, leaf, block.projected);
  find_centre(block.narrowest(), leaf,
              std::span(block.centres).subspan(leaf * block.centre_width, block.centre_width));
}

void index_branches(const Plan& plan, CpuBlock& block) {
  const Slice& slice = block.slice;
  std::vector<std::int64_t> starts{0};
  for (const std::int64_t leaf : slice.corpus->tree.branch_starts()) {
    const std::int64_t first = leaf * kLeafRows - slice.begin;
    if (first > 0 && first < slice.count) starts.push_back(first);
  }
  block.segments.resize(starts.size());
  starts.push_back(slice.count);
  parallel_each(std::ssize(block.segments), 1, [&](std::int64_t at) {
    const std::int64_t count = starts[at + 1] - starts[at];
    block.segments[at] = build_segment(plan.space, {slice.corpus, slice.begin + starts[at], count},
                                       std::span(block.bounds).subspan(starts[at], count));
    block.segments[at].first = starts[at];
  });
}

}  // namespace

std::size_t block_bytes(const Plan& plan, const Slice& slice) {
  const Rows& rows = slice.corpus->rows;
  const auto sketch_bytes = [](std::size_t width) {
    return kLeafRows * (width + sizeof(RowBound) + sizeof(Terms) + sizeof(int)) +
           width * sizeof(float);
  };
  std::size_t leaf_bytes =
      kLeafRows * (sizeof(RowFacts) + sizeof(CpuBlock::Extent) + copied_row_bytes(plan, rows));
  if (plan.has_filter()) leaf_bytes += sketch_bytes(plan.sketch_width);
  if (plan.projection) leaf_bytes += sketch_bytes(plan.projection->width());
  if (plan.route == Route::boxes)
    leaf_bytes += SmallBoxes::leaf_bytes(num_coordinates(plan.space.metric, rows.columns));
  return slice.num_leaves() * leaf_bytes +
         (plan.route == Route::inverted ? segment_bytes(slice.count, slice.entries()) : 0);
}

std::unique_ptr<CpuBlock> load_block(const Plan& plan, const Slice& slice) {
  auto block = std::make_unique<CpuBlock>();
  block->slice = slice;
  const std::int64_t leaves = slice.num_leaves();
  block->facts.resize(slice.count);
  const bool has_bits = plan.route == Route::bits;
  block->addresses.resize(plan.is_sparse || has_bits || plan.route == Route::boxes ? 0
                                                                                   : slice.count);
  block->extents.resize(plan.is_sparse ? slice.count : 0);
  block->values.resize(slice.count * copied_row_bytes(plan, slice.corpus->rows));
  block->bit_columns.resize(has_bits ? leaves * bit_columns_of(plan) : 0);
  block->labels.resize(plan.route == Route::quantized || has_bits ? leaves * kLeafRows : 0);
  if (plan.has_filter()) allocate(plan, leaves, has_bits ? 0 : plan.sketch_width, *block);
  if (plan.projection) allocate(plan, leaves, plan.projection->width(), block->projected);
  if (plan.has_axes()) block->centre_width = block->narrowest().sketch_width;
  block->centres.resize(leaves * block->centre_width);
  parallel_each(leaves, plan.route == Route::quantized ? 1 : 16,
                [&](std::int64_t leaf) { load_leaf(plan, leaf, *block); });
  if (plan.route == Route::inverted) index_branches(plan, *block);
  if (plan.route == Route::boxes) block->boxes = SmallBoxes(slice, plan.space.metric);
  return block;
}

}  // namespace nearkin::cpu
