#include "backends/cpu/inverted.hpp"

#include <algorithm>
#include <array>

#include "backends/cpu/index_scan.hpp"
#include "platform/numbers.hpp"

namespace nearkin::cpu {
namespace {

// Rescoring waits for this many hits, so that their rows come from memory together.
constexpr int kBatchHits = 24;
constexpr int kBundleRows = Segment::kBundleRows;

float need_of(Demand demand, const RowBound& bound, const Segment& other) {
  const float need =
      need_against(demand, bound.weight2, other.spreads.spread1, other.spreads.spread2);
  return need > -kHuge ? need : -kHuge;
}

// Bundles rule out little while lists are cold, and on some data always. Where they have failed
// often, only a few rows go on trying them.
class Patience {
 public:
  bool allows_a_try() { return debt_ < kMostDebt || ++passed_over_ % kRetryRows == 0; }
  void record(bool has_failed) { debt_ = std::clamp(debt_ + (has_failed ? 1 : -1), 0, kMostDebt); }

 private:
  static constexpr int kMostDebt = 8;
  static constexpr int kRetryRows = 32;
  int debt_ = 0;
  int passed_over_ = 0;
};

// Compares rows of one segment of the scorer's `a` with a segment of its `b`.
class Scanner {
 public:
  explicit Scanner(Scorer& scorer)
      : scorer_(scorer), rows_(scorer.kernels, false), bundles_(scorer.kernels, true) {}

  void reset(std::int64_t a_segment, std::int64_t b_segment) {
    a_ = &scorer_.a.segments[a_segment];
    b_ = &scorer_.b.segments[b_segment];
    first_b_ = b_segment * Segment::kRows;
    is_own_segment_ = scorer_.is_diagonal && a_segment == b_segment;
    match_columns(*a_, *b_, places_);
    rows_.reset(*a_, b_->by_row, places_);
    for (int row = 0; row < b_->rows; ++row) {
      rows_.admit(row, read_need(row), scorer_.b.bounds[first_b_ + row].half_square);
    }
    if (!has_bundles()) return;
    bundles_.reset(*a_, b_->by_bundle, places_);
    for (int row = 0; row < b_->rows; ++row) {
      bundles_.admit(row / kBundleRows, rows_.need(row), rows_.half(row));
    }
    weights_.assign(b_->ids.size() + 1, 0);
    patience_ = {};
  }

  // It goes backwards, so that within a block both rows of a pair have met nearer ones before.
  void run(Range rows) {
    for (std::int64_t i = rows.end - 1; i >= rows.begin; --i) {
      if (!has_bundles() || !patience_.allows_a_try() || !try_bundles(i)) scan_rows(i);
    }
    rescore();
  }

 private:
  static int row_of(std::int64_t i) { return static_cast<int>(i % Segment::kRows); }
  bool has_bundles() const { return b_->most_open_bundles > 0; }
  // The first row of `b` that a row of `a` is to meet.
  int first_partner(std::int64_t i) const { return is_own_segment_ ? row_of(i) + 1 : 0; }

  float need_of_a(std::int64_t i) const {
    return need_of(scorer_.of_a.demand(i), scorer_.a.bounds[i], *b_);
  }

  float read_need(int row) const {
    if (scorer_.of_b == nullptr) return kHuge;
    return need_of(scorer_.of_b->demand(first_b_ + row), scorer_.b.bounds[first_b_ + row], *a_);
  }

  void scan_rows(std::int64_t i) {
    rows_.start(row_of(i), scorer_.a.bounds[i].half_square, first_partner(i));
    while (!rows_.is_done()) {
      for (const ScanHit& hit : rows_.next(need_of_a(i), kBatchHits)) {
        if (hit.b >= first_partner(i) && hit.b < b_->rows) take(i, hit);
      }
      if (batch_size_ >= kBatchHits) rescore();
    }
  }

  // False, with nothing done, if too many pass.
  bool try_bundles(std::int64_t i) {
    bundles_.start(row_of(i), scorer_.a.bounds[i].half_square, first_partner(i) / kBundleRows);
    const std::span<const ScanHit> hits = bundles_.next(need_of_a(i), b_->most_open_bundles + 1);
    const bool has_failed = std::ssize(hits) > b_->most_open_bundles;
    patience_.record(has_failed);
    if (has_failed) {
      bundles_.abandon();
    } else if (!hits.empty()) {
      for (const ScanHit& hit : hits) fetch_bundle(hit.b);
      const std::span<const Segment::Cell> cells = a_->cells_of(row_of(i));
      for (const Segment::Cell& cell : cells) weights_[places_[cell.column]] = cell.value;
      for (const ScanHit& hit : hits) open_bundle(i, hit.b);
      for (const Segment::Cell& cell : cells) weights_[places_[cell.column]] = 0;
    }
    return !has_failed;
  }

  [[gnu::always_inline]] void fetch_bundle(int bundle) const {
    const int row = std::min(bundle * kBundleRows, b_->rows);
    const int first = b_->row_offsets[row];
    const int end = b_->row_offsets[std::min(row + kBundleRows, b_->rows)];
    prefetch(b_->cells.data() + first, (end - first) * sizeof(Segment::Cell));
  }

  void open_bundle(std::int64_t i, int bundle) {
    const float a_need = need_of_a(i);
    const float a_half = scorer_.a.bounds[i].half_square;
    const auto is_shared = [&](const Segment::Cell& cell) { return weights_[cell.column] != 0; };
    const int end = std::min((bundle + 1) * kBundleRows, b_->rows);
    for (int row = std::max(bundle * kBundleRows, first_partner(i)); row < end; ++row) {
      const std::span<const Segment::Cell> cells = b_->cells_of(row);
      float product = 0;
      for (const Segment::Cell& cell : cells) product += weights_[cell.column] * cell.value;
      const float limit = std::min(a_need + rows_.half(row), a_half + rows_.need(row));
      if (!(product < limit) && std::ranges::any_of(cells, is_shared)) take(i, {row, product});
    }
    if (batch_size_ >= kBatchHits) rescore();
  }

  void take(std::int64_t i, const ScanHit& hit) {
    batch_[batch_size_++] = {static_cast<int>(i), static_cast<int>(first_b_ + hit.b), hit.product};
    scorer_.announce(i, first_b_ + hit.b);
  }

  void rescore() {
    const std::span batch = std::span(batch_).first(std::exchange(batch_size_, 0));
    const auto row_in_b = [&](const Candidate& pair) {
      return static_cast<int>(pair.b - first_b_);
    };
    // In a flood, the pairs that look nearest go first, and then rule out most of the others.
    if (std::ssize(batch) > 2 * kBatchHits) {
      std::ranges::nth_element(
          batch, batch.begin() + kBatchHits / 2, std::greater(),
          [&](const Candidate& pair) { return pair.product - rows_.half(row_in_b(pair)); });
    }
    scorer_.consider(batch);
    for (const Candidate& pair : batch) update_need(row_in_b(pair));
  }

  void update_need(int row) {
    const float need = read_need(row);
    if (need == rows_.need(row)) return;
    rows_.set_need(row, need);
    if (!has_bundles()) return;
    const int bundle = row / kBundleRows;
    float least = kHuge;
    for (int at = 0; at < kBundleRows; ++at)
      least = std::min(least, rows_.need(bundle * kBundleRows + at));
    bundles_.set_need(bundle, least);
  }

  Scorer& scorer_;
  const Segment* a_ = nullptr;
  const Segment* b_ = nullptr;
  std::int64_t first_b_ = 0;
  bool is_own_segment_ = false;
  Array<int> places_;
  IndexScan rows_;
  IndexScan bundles_;
  Array<float> weights_;  // The values of the row that opens bundles, by their places in `b`.
  Patience patience_;
  std::array<Candidate, 2 * kBatchHits + kScanRows> batch_{};
  int batch_size_ = 0;
};

}  // namespace

// Goes through bands of `b` segments. Within a block these are diagonals, nearest first, since
// rows that are near in the order are often near in space.
void join_segments(const Assignment& assignment) {
  const Join& join = assignment.join;
  Monitor& monitor = assignment.monitor;
  Crew<Scanner> crew(assignment);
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
    crew.run(pieces * count, [&](Scanner& scanner, std::int64_t index) {
      const std::int64_t begin = (pieces - 1 - index % pieces) * piece_rows;
      const std::int64_t a_segment = begin / Segment::kRows;
      const std::int64_t b_segment = first + index / pieces + (join.is_diagonal() ? a_segment : 0);
      if (b_segment >= bands) return;
      scanner.reset(a_segment, b_segment);
      for (std::int64_t end = std::min(begin + piece_rows, a_count); end > begin;
           end -= kPanelRows) {
        monitor.check();
        scanner.run({std::max(end - kPanelRows, begin), end});
      }
    });
    first += count;
    const double left = 1 - static_cast<double>(first) / static_cast<double>(bands);
    monitor.report(1 - (join.is_diagonal() ? left * left : left));
  }
}

}  // namespace nearkin::cpu
