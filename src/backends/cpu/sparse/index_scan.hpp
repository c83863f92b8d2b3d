// Multiplies row after row of one segment with one index of another, and finds the large products.
#pragma once

#include <algorithm>
#include <array>

#include "backends/cpu/sparse/segment.hpp"

namespace nearkin::cpu {

// Largest finite values stand in for infinity, which would make NaN beside its opposite.
constexpr float kHuge = 0x1p126F;

class IndexScan {
 public:
  // With `takes_magnitudes`, the signs of the rows of `a` are dropped.
  IndexScan(const Kernels& kernels, int metric, bool takes_magnitudes)
      : kernels_(kernels), value_bits_(takes_magnitudes ? INT32_MAX : UINT32_MAX) {
    task_.takes_least = takes_least(metric);
  }

  // `places` is from `match_columns`. No row of the index is reached until it is given limits.
  void reset(const Segment& a, const ColumnIndex& index, std::span<const int> places);
  // Brings a row's limits down to these, where they are higher. They are those of math/filter.h.
  void admit(int row, float need, float half) {
    const int lane = lane_of(row);
    needs_[row] = std::min(needs_[row], need);
    halves_[row] = std::min(halves_[row], half);
    least_needs_[lane] = std::min(least_needs_[lane], need);
    least_halves_[lane] = std::min(least_halves_[lane], half);
  }
  void set_need(int row, float need);
  float half(int row) const { return halves_[row]; }
  float need(int row) const { return needs_[row]; }

  // Starts on a row of `a`, and on the index from about row `first`. Rows come fastest in
  // falling order.
  void start(int a_row, float a_half, int first);
  bool is_done() const { return task_.begin >= task_.stride; }
  // Goes on to the end, or past the chunk that brings `most_hits`, which is at most `kScanRows`.
  std::span<const ScanHit> next(float a_need, int most_hits);
  void abandon();

 private:
  // What the index holds of one row's columns.
  struct Shares {
    int row = -1;
    Array<PostingList> lists;
    Array<DenseColumn> dense;
    int num_lists = 0;
    int num_dense = 0;
  };

  static int lane_of(int row) { return row / kScanRows * kScanLanes + row % kScanLanes; }
  const Shares& look_up(int a_row);

  const Kernels& kernels_;
  std::uint32_t value_bits_;
  const Segment* a_ = nullptr;
  const ColumnIndex* index_ = nullptr;
  Array<ColumnIndex::Column> matches_;
  Array<float> sums_;
  Array<float> needs_;
  Array<float> halves_;
  Array<float> least_needs_;
  Array<float> least_halves_;
  std::array<Shares, 2> shares_;  // Of even and odd rows.
  std::array<ScanHit, 2 * kScanRows> hits_{};
  ScanTask task_{};
};

}  // namespace nearkin::cpu
