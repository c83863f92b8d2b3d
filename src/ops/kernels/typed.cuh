// All the kernels for one type of value. `cuda_kernels.cu` includes this once per type.

// clang-format off
#include "ops/kernels/values.cl"
#include "ops/kernels/wide.cl"
#include "ops/kernels/sum.cl"
#include "ops/kernels/scan.cl"
#include "ops/kernels/minmax.cl"
#include "ops/kernels/histogram.cl"
#include "ops/kernels/topk.cl"
// clang-format on

const KernelTable& table() {
  static const KernelTable kernels{
      NAMED(sum_groups),    NAMED(scan_totals),     NAMED(scan_spans),     NAMED(scan_last),
      NAMED(minmax_groups), NAMED(count_in_groups), NAMED(count_directly), NAMED(count_digits),
      NAMED(gather_best),   NAMED(outer_rows)};
  return kernels;
}

#undef VALUE_BITS
#undef VALUE_IS_FLOAT
