// Compiles the kernels that CUDA shares with OpenCL, and the few that read a caller's own memory.

#include <cuda_fp16.h>

#include <climits>

#include "backends/cuda/row_report.hpp"
#include "backends/cuda/stream.hpp"
#include "backends/gpu/kernels/records.h"
#include "math/axis.h"
#include "math/bound.h"
#include "math/boxes.h"
#include "math/list.h"
#include "platform/device/cuda_dialect.cuh"
#include "platform/scalar.hpp"

#define GROUP_SIZE kGroupSize
#define PART_ROWS kGroupSize
#ifdef __CUDA_ARCH__
#define NVIDIA_CAPABILITY (__CUDA_ARCH__ / 10)
#endif

namespace nearkin::cuda {
namespace {

// clang-format off
#include "backends/gpu/kernels/mma.cl"
#include "backends/gpu/kernels/product_mma.cl"
#include "backends/gpu/kernels/filter_tiles.cl"
#include "backends/gpu/kernels/gather_mma.cl"
#include "backends/gpu/kernels/gather.cl"
#include "backends/gpu/kernels/sift.cl"
#include "backends/gpu/kernels/rescore.cl"
#include "backends/gpu/kernels/exact.cl"
#include "backends/gpu/kernels/lists.cl"
#include "backends/gpu/kernels/sort_pairs.cl"
#include "backends/gpu/kernels/sketch.cl"
#include "backends/gpu/kernels/fronts.cl"
#include "backends/gpu/kernels/descent.cl"
#include "backends/cuda/resident.cuh"
// clang-format on

KERNEL fill_words(uint* words, long count, uint word) {
  const long at = long{group_index()} * GROUP_SIZE + thread_index();
  if (at < count) words[at] = word;
}

}  // namespace

const KernelTable& kernel_table() {
  static const KernelTable kernels{NAMED(filter_signed),
                                   NAMED(filter_unsigned),
                                   NAMED(rank_hits),
                                   NAMED(take_winners),
                                   NAMED(take_rest),
                                   NAMED(rescore_dense),
                                   NAMED(rescore_sparse),
                                   NAMED(exact_dense),
                                   NAMED(exact_pairs),
                                   NAMED(filter_differences),
                                   NAMED(filter_bits),
                                   NAMED(rescore_pairs),
                                   NAMED(clear_lists),
                                   NAMED(set_demands),
                                   NAMED(link_pairs),
                                   NAMED(sketch_dense),
                                   NAMED(gather_rows),
                                   NAMED(report_rows),
                                   NAMED(sort_lists),
                                   NAMED(fill_words),
                                   NAMED(count_bins),
                                   NAMED(start_bins),
                                   NAMED(fill_bins),
                                   NAMED(interleave_rows),
                                   NAMED(scatter_bytes),
                                   NAMED(centre_leaves),
                                   NAMED(multiply_centres),
                                   NAMED(find_fronts),
                                   NAMED(mark_leaves),
                                   NAMED(mark_rows),
                                   NAMED(find_node_fronts),
                                   NAMED(descend_boxes),
                                   NAMED(find_cutoffs),
                                   NAMED(filter_gathered),
                                   NAMED(filter_wide_gathered),
                                   NAMED(merge_into_lists),
                                   NAMED(write_tables)};
  return kernels;
}

}  // namespace nearkin::cuda
