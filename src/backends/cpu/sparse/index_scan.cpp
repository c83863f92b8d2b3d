#include "backends/cpu/sparse/index_scan.hpp"

#include <algorithm>
#include <bit>

namespace nearkin::cpu {

void IndexScan::reset(const Segment& a, const ColumnIndex& index, std::span<const int> places) {
  a_ = &a;
  index_ = &index;
  matches_.resize(places.size());
  std::ranges::transform(places, matches_.begin(), [&](int place) { return index.columns[place]; });
  sums_.assign(kSpareSums + kPackPostings, -0.0F);
  needs_.assign(index.stride, kHuge);
  halves_.assign(index.stride, kHuge);
  least_needs_.assign(index.stride / kLaneRows, kHuge);
  least_halves_.assign(index.stride / kLaneRows, kHuge);
  for (Shares& shares : shares_) shares.row = -1;
  task_.sums = sums_.data();
  task_.dense_values = index.dense_values.data();
  task_.b_needs = needs_.data();
  task_.b_halves = halves_.data();
  task_.least_needs = least_needs_.data();
  task_.least_halves = least_halves_.data();
  task_.stride = index.stride;
  task_.hits = hits_.data();
}

void IndexScan::set_need(int row, float need) {
  needs_[row] = need;
  const int first = row / kScanRows * kScanRows + row % kScanLanes;
  float least = kHuge;
  for (int at = 0; at < kLaneRows; ++at) least = std::min(least, needs_[first + at * kScanLanes]);
  least_needs_[lane_of(row)] = least;
}

// It also starts to fetch the postings.
const IndexScan::Shares& IndexScan::look_up(int a_row) {
  Shares& shares = shares_[a_row % 2];
  if (std::exchange(shares.row, a_row) == a_row) return shares;
  const std::span<const Segment::Value> values = a_->values_of(a_row);
  if (shares.lists.size() < values.size()) {
    shares.lists.resize(values.size());
    shares.dense.resize(values.size());
  }
  const ColumnIndex::Column* matches = matches_.data();
  const Postings* postings = index_->postings.data();
  const std::uint32_t value_bits = value_bits_;
  PostingList* next_list = shares.lists.data();
  DenseColumn* next_dense = shares.dense.data();
  // Each column is written to both arrays, since a branch on its kind would be mispredicted.
  for (const Segment::Value& stored : values) {
    const int begin = matches[stored.column].begin;
    const int end = matches[stored.column].end;
    const auto weight =
        std::bit_cast<float>(std::bit_cast<std::uint32_t>(stored.value) & value_bits);
    __builtin_prefetch(postings + begin);
    *next_list = {begin, end, weight};
    *next_dense = {begin, weight};
    next_list += end > begin ? 1 : 0;
    next_dense += end == ColumnIndex::Column::kDense ? 1 : 0;
  }
  shares.num_lists = static_cast<int>(next_list - shares.lists.data());
  shares.num_dense = static_cast<int>(next_dense - shares.dense.data());
  return shares;
}

void IndexScan::start(int a_row, float a_half, int first) {
  const Shares& shares = look_up(a_row);
  kernels_.scatter(index_->postings.data(), shares.lists.data(), shares.num_lists,
                   task_.takes_least, sums_.data());
  // The next row's postings arrive during this one's scan.
  if (a_row > 0) look_up(a_row - 1);
  task_.dense = shares.dense.data();
  task_.num_dense = shares.num_dense;
  task_.a_half = a_half;
  task_.begin = task_.stride;
  if (shares.num_lists + shares.num_dense == 0) return;
  task_.begin = first / kScanRows * kScanRows;
  std::fill_n(sums_.begin(), task_.begin, -0.0F);
}

std::span<const ScanHit> IndexScan::next(float a_need, int most_hits) {
  task_.a_need = a_need;
  task_.most_hits = most_hits;
  return std::span(hits_).first(kernels_.scan(task_));
}

void IndexScan::abandon() {
  std::fill(sums_.begin() + task_.begin, sums_.begin() + task_.stride, -0.0F);
}

}  // namespace nearkin::cpu
