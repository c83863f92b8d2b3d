#include "cpu/inverted.hpp"

#include <algorithm>
#include <array>

#include "core/numbers.hpp"

namespace nearkin::cpu {
namespace {

// Largest finite values stand in for infinity, which would make NaN beside its opposite.
constexpr float kHuge = 0x1p126F;
// Rescoring waits for this many hits, so that their rows come from memory together.
constexpr int kBatchHits = 24;

float need_of(Demand demand, const RowBound& bound, const Segment& other) {
  const float need =
      need_against(demand, bound.weight2, other.spreads.spread1, other.spreads.spread2);
  return need > -kHuge ? need : -kHuge;
}

struct Worker {
  explicit Worker(Scorer& scorer) : scorer(scorer) {}

  Scorer& scorer;
  Array<Segment::Column> matches;
};

// What a segment holds of one row's columns.
struct Shares {
  Array<PostingList> lists;
  Array<DenseColumn> dense;
  int num_lists = 0;
  int num_dense = 0;

  // It also starts to fetch the postings.
  void look_up(std::span<const Segment::Cell> cells, const Segment::Column* matches,
               const Postings* postings) {
    if (lists.size() < cells.size()) {
      lists.resize(cells.size());
      dense.resize(cells.size());
    }
    PostingList* next_list = lists.data();
    DenseColumn* next_dense = dense.data();
    // Each column is written to both arrays, since a branch on its kind would be mispredicted.
    for (const Segment::Cell& cell : cells) {
      const int begin = matches[cell.column].begin;
      const int end = matches[cell.column].end;
      const float weight = cell.value;
      __builtin_prefetch(postings + begin);
      *next_list = {begin, end, weight};
      *next_dense = {begin, weight};
      next_list += end > begin ? 1 : 0;
      next_dense += end == Segment::Column::kDense ? 1 : 0;
    }
    num_lists = static_cast<int>(next_list - lists.data());
    num_dense = static_cast<int>(next_dense - dense.data());
  }
};

// Compares rows of one segment of the scorer's `a` with a segment of its `b`.
class Scanner {
 public:
  Scanner(Worker& worker, std::int64_t a_segment, std::int64_t b_segment)
      : scorer_(worker.scorer),
        a_(scorer_.a.segments[a_segment]),
        b_(scorer_.b.segments[b_segment]),
        first_b_(b_segment * Segment::kRows),
        is_own_segment_(scorer_.is_diagonal && a_segment == b_segment),
        matches_(worker.matches),
        sums_(kSpareSums + kPackPostings, -0.0F),
        needs_(b_.stride, kHuge),
        halves_(b_.stride, kHuge),
        least_needs_(b_.stride / kLaneRows, kHuge),
        least_halves_(b_.stride / kLaneRows, kHuge) {
    match_columns(a_, b_, matches_);
    for (int row = 0; row < b_.rows; ++row) {
      halves_[row] = scorer_.b.bounds[first_b_ + row].half_square;
      read_need(row);
      least_halves_[lane_of(row)] = std::min(least_halves_[lane_of(row)], halves_[row]);
      least_needs_[lane_of(row)] = std::min(least_needs_[lane_of(row)], needs_[row]);
    }
  }

  void run(Range rows) {
    look_up(rows.begin);
    for (std::int64_t i = rows.begin; i < rows.end; ++i) {
      const Shares& shares = shares_[i % 2];
      scorer_.kernels.scatter(b_.postings.data(), shares.lists.data(), shares.num_lists,
                              sums_.data());
      // The next row's postings arrive during this one's scan.
      if (i + 1 < rows.end) look_up(i + 1);
      if (shares.num_lists + shares.num_dense > 0) scan(i, shares);
    }
    rescore();
  }

 private:
  static int lane_of(int row) { return row / kScanRows * kScanLanes + row % kScanLanes; }

  void read_need(int row) {
    if (scorer_.of_b == nullptr) return;
    needs_[row] =
        need_of(scorer_.of_b->demand(first_b_ + row), scorer_.b.bounds[first_b_ + row], a_);
  }

  void look_up(std::int64_t i) {
    const int* offsets = &a_.row_offsets[i % Segment::kRows];
    shares_[i % 2].look_up({a_.cells.data() + offsets[0], a_.cells.data() + offsets[1]},
                           matches_.data(), b_.postings.data());
  }

  void scan(std::int64_t i, const Shares& shares) {
    const RowBound& bound = scorer_.a.bounds[i];
    ScanTask task{
        .sums = sums_.data(),
        .dense_values = b_.dense_values.data(),
        .dense = shares.dense.data(),
        .num_dense = shares.num_dense,
        .a_need = 0,
        .a_half = bound.half_square,
        .b_needs = needs_.data(),
        .b_halves = halves_.data(),
        .least_needs = least_needs_.data(),
        .least_halves = least_halves_.data(),
        .begin = is_own_segment_ ? static_cast<int>(i % Segment::kRows) / kScanRows * kScanRows : 0,
        .stride = b_.stride,
        .most_hits = kBatchHits,
        .hits = hits_.data()};
    std::fill_n(sums_.begin(), task.begin, -0.0F);
    while (task.begin < task.stride) {
      task.a_need = need_of(scorer_.of_a.demand(i), bound, b_);
      const int count = scorer_.kernels.scan(task);
      for (const ScanHit& hit : std::span(hits_).first(count)) {
        if (hit.b >= b_.rows || (is_own_segment_ && first_b_ + hit.b <= i)) continue;
        batch_[batch_size_++] = {static_cast<int>(i), static_cast<int>(first_b_ + hit.b),
                                 hit.product};
        scorer_.announce(i, first_b_ + hit.b);
      }
      if (batch_size_ >= kBatchHits) rescore();
    }
  }

  void rescore() {
    const std::span batch = std::span(batch_).first(std::exchange(batch_size_, 0));
    // In a flood, the pairs that look nearest go first, and then rule out most of the others.
    if (std::ssize(batch) > 2 * kBatchHits) {
      std::ranges::nth_element(
          batch, batch.begin() + kBatchHits / 2, std::greater(),
          [&](const Candidate& pair) { return pair.product - halves_[pair.b - first_b_]; });
    }
    scorer_.consider(batch);
    for (const Candidate& pair : batch) {
      const auto row = static_cast<int>(pair.b - first_b_);
      read_need(row);
      const int first = row / kScanRows * kScanRows + row % kScanLanes;
      float least = kHuge;
      for (int at = 0; at < kLaneRows; ++at)
        least = std::min(least, needs_[first + at * kScanLanes]);
      least_needs_[lane_of(row)] = least;
    }
  }

  Scorer& scorer_;
  const Segment& a_;
  const Segment& b_;
  std::int64_t first_b_;
  bool is_own_segment_;
  Array<Segment::Column>& matches_;
  Array<float> sums_;
  Array<float> needs_;
  Array<float> halves_;
  Array<float> least_needs_;
  Array<float> least_halves_;
  std::array<Shares, 2> shares_;  // Of even and odd rows.
  std::array<ScanHit, kBatchHits + kScanRows> hits_{};
  std::array<Candidate, 2 * kBatchHits + kScanRows> batch_{};
  int batch_size_ = 0;
};

}  // namespace

// Goes through bands of `b` segments. Within a block these are diagonals, nearest first, since
// rows that are near in the order are often near in space.
void join_segments(const Assignment& assignment) {
  const Join& join = assignment.join;
  Monitor& monitor = assignment.monitor;
  Crew<Worker> crew(assignment);
  const std::int64_t a_count = join.a.slice.count;
  const std::int64_t bands = ceil_div(join.b.slice.count, Segment::kRows);
  const std::int64_t wanted_tasks = std::int64_t{8} * current_threads();
  const std::int64_t least_piece =
      std::clamp<std::int64_t>(join.b.slice.count / 16, 32, kPanelRows);
  for (std::int64_t first = 0; first < bands;) {
    const bool is_cold = first == 0 && join.of_a.seen == 0;
    const std::int64_t count = std::min(
        is_cold ? 1 : ceil_div(wanted_tasks, ceil_div(a_count, Segment::kRows)), bands - first);
    // Each task matches the columns anew, so pieces are only as small as the threads need.
    std::int64_t piece_rows = Segment::kRows;
    while (piece_rows > least_piece && count * ceil_div(a_count, piece_rows) < wanted_tasks) {
      piece_rows /= 2;
    }
    const std::int64_t pieces = ceil_div(a_count, piece_rows);
    crew.run(pieces * count, [&](Worker& worker, std::int64_t index) {
      const std::int64_t begin = index % pieces * piece_rows;
      const std::int64_t a_segment = begin / Segment::kRows;
      const std::int64_t b_segment = first + index / pieces + (join.is_diagonal() ? a_segment : 0);
      if (b_segment >= bands) return;
      Scanner scanner(worker, a_segment, b_segment);
      const std::int64_t end = std::min(begin + piece_rows, a_count);
      for (std::int64_t row = begin; row < end; row += kPanelRows) {
        monitor.check();
        scanner.run({row, std::min(row + kPanelRows, end)});
      }
    });
    first += count;
    const double left = 1 - static_cast<double>(first) / static_cast<double>(bands);
    monitor.report(1 - (join.is_diagonal() ? left * left : left));
  }
}

}  // namespace nearkin::cpu
