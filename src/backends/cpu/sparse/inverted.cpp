#include "backends/cpu/sparse/inverted.hpp"

#include <algorithm>
#include <array>

#include "backends/cpu/sparse/index_scan.hpp"
#include "platform/numbers.hpp"
#include "tuning/optimizations.hpp"

namespace nearkin::cpu {
namespace {

// Rescoring waits for this many hits, so that their rows come from memory together.
constexpr int kBatchHits = 24;
constexpr int kMaximaRows = Segment::kMaximaRows;

float need_of(Demand demand, const RowBound& bound, const Segment& other) {
  const float need =
      need_against(demand, bound.weight2, other.spreads.spread1, other.spreads.spread2);
  return need > -kHuge ? need : -kHuge;
}

// Maxima rule out little while lists are cold, and on some data always. Where they have failed
// often, only a few rows go on trying them.
class BackOff {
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
      : scorer_(scorer),
        rows_(scorer.kernels, scorer.plan.space.metric, false),
        maxima_(scorer.kernels, scorer.plan.space.metric, true) {}

  void reset(const Segment& a, const Segment& b) {
    a_ = &a;
    b_ = &b;
    first_b_ = b.first;
    is_own_segment_ = &a == &b;
    match_columns(*a_, *b_, places_);
    rows_.reset(*a_, b_->by_row, places_);
    for (int row = 0; row < b_->rows; ++row) {
      rows_.admit(row, read_need(row), scorer_.b.bounds[first_b_ + row].half_square);
    }
    if (!has_maxima()) return;
    maxima_.reset(*a_, b_->by_maxima, places_);
    for (int row = 0; row < b_->rows; ++row) {
      maxima_.admit(row / kMaximaRows, rows_.need(row), rows_.half(row));
    }
    weights_.assign(b_->ids.size() + 1, 0);
    back_off_ = {};
  }

  // It goes backwards, so that within a block both rows of a pair have met nearer ones before.
  void run(Range rows) {
    std::int64_t spared = 0;
    for (std::int64_t i = rows.end - 1; i >= rows.begin; --i) {
      const bool is_spared = has_maxima() && back_off_.allows_a_try() && try_maxima(i);
      if (!is_spared) scan_rows(i);
      spared += is_spared ? 1 : 0;
      scorer_.add_multiplied(b_->rows - first_partner(i));
    }
    count(Optimization::maxima, spared);
    rescore();
  }

 private:
  int row_of(std::int64_t i) const { return static_cast<int>(i - a_->first); }
  bool has_maxima() const { return b_->most_passing_maxima > 0; }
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
  bool try_maxima(std::int64_t i) {
    maxima_.start(row_of(i), scorer_.a.bounds[i].half_square, first_partner(i) / kMaximaRows);
    const std::span<const ScanHit> hits = maxima_.next(need_of_a(i), b_->most_passing_maxima + 1);
    const bool has_failed = std::ssize(hits) > b_->most_passing_maxima;
    back_off_.record(has_failed);
    if (has_failed) {
      maxima_.abandon();
    } else if (!hits.empty()) {
      for (const ScanHit& hit : hits) fetch_set(hit.b);
      const std::span<const Segment::Value> values = a_->values_of(row_of(i));
      for (const Segment::Value& stored : values) weights_[places_[stored.column]] = stored.value;
      for (const ScanHit& hit : hits) scan_set(i, hit.b);
      for (const Segment::Value& stored : values) weights_[places_[stored.column]] = 0;
    }
    return !has_failed;
  }

  [[gnu::always_inline]] void fetch_set(int set) const {
    const int row = std::min(set * kMaximaRows, b_->rows);
    const int first = b_->row_offsets[row];
    const int end = b_->row_offsets[std::min(row + kMaximaRows, b_->rows)];
    prefetch(b_->values.data() + first, (end - first) * sizeof(Segment::Value));
  }

  void scan_set(std::int64_t i, int set) {
    const float a_need = need_of_a(i);
    const float a_half = scorer_.a.bounds[i].half_square;
    const auto is_shared = [&](const Segment::Value& stored) {
      return weights_[stored.column] != 0;
    };
    const bool is_least = takes_least(scorer_.plan.space.metric);
    const int end = std::min((set + 1) * kMaximaRows, b_->rows);
    for (int row = std::max(set * kMaximaRows, first_partner(i)); row < end; ++row) {
      const std::span<const Segment::Value> values = b_->values_of(row);
      float product = 0;
      for (const auto& [column, value] : values)
        product += is_least ? std::min(weights_[column], value) : weights_[column] * value;
      const float limit = std::min(a_need + rows_.half(row), a_half + rows_.need(row));
      if (!(product < limit) && std::ranges::any_of(values, is_shared)) take(i, {row, product});
    }
    if (batch_size_ >= kBatchHits) rescore();
  }

  void take(std::int64_t i, const ScanHit& hit) {
    if (!scorer_.is_allowed(first_b_ + hit.b)) return;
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
    if (!has_maxima()) return;
    const int set = row / kMaximaRows;
    float least = kHuge;
    for (int at = 0; at < kMaximaRows; ++at)
      least = std::min(least, rows_.need(set * kMaximaRows + at));
    maxima_.set_need(set, least);
  }

  Scorer& scorer_;
  const Segment* a_ = nullptr;
  const Segment* b_ = nullptr;
  std::int64_t first_b_ = 0;
  bool is_own_segment_ = false;
  Array<int> places_;
  IndexScan rows_;
  IndexScan maxima_;
  Array<float>
      weights_;  // The values of the row that has passed some maxima, by their places in `b`.
  BackOff back_off_;
  std::array<Candidate, 2 * kBatchHits + kScanRows> batch_{};
  int batch_size_ = 0;
};

}  // namespace

void scan_segments(const Assignment& assignment, const Band& band) {
  const auto segment_at = [](const Block& block, std::int64_t leaf) -> const Segment& {
    const std::vector<Segment>& segments = static_cast<const CpuBlock&>(block).segments;
    return *std::ranges::lower_bound(segments, leaf * kLeafRows, {}, &Segment::first);
  };
  const Join& join = assignment.join;
  const std::int64_t patches = std::ssize(band.patches);
  const std::int64_t rows = std::min<std::int64_t>(join.a.slice.count, Segment::kRows);
  const std::int64_t least_piece = std::clamp<std::int64_t>(join.b.slice.count / 16, 32, kLeafRows);
  // Each task matches the columns anew, so pieces are only as small as the threads need.
  std::int64_t piece_rows = Segment::kRows;
  while (piece_rows > least_piece &&
         patches * ceil_div(rows, piece_rows) < std::int64_t{8} * current_threads())
    piece_rows /= 2;
  const std::int64_t pieces = ceil_div(rows, piece_rows);
  run_tasks<Scanner>(assignment, patches * pieces, [&](Scanner& scanner, std::int64_t index) {
    const Patch& patch = band.patches[index / pieces];
    const Segment& a = segment_at(join.a, patch.a_first);
    const std::int64_t begin = a.first + (pieces - 1 - index % pieces) * piece_rows;
    std::int64_t end = std::min(begin + piece_rows, a.first + a.rows);
    if (begin < end) scanner.reset(a, segment_at(join.b, patch.b_first));
    for (; end > begin; end -= kLeafRows) {
      assignment.stage.monitor.check();
      scanner.run({std::max(end - kLeafRows, begin), end});
    }
  });
}

}  // namespace nearkin::cpu
