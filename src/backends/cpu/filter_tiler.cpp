#include <algorithm>
#include <cstring>

#include "backends/cpu/tiles.hpp"

namespace nearkin::cpu {
namespace {

// Candidates wait until there are enough to fetch their rows ahead.
constexpr std::size_t kLeastBatch = 128;

struct SetBits {
  std::uint64_t places = 0;  // A byte for each, the lowest first.
  int count = 0;
};

constexpr auto kSetBits = [] {
  std::array<SetBits, 256> table;
  for (std::uint64_t byte = 0; byte < table.size(); ++byte) {
    for (std::uint64_t bit = 0; bit < 8; ++bit) {
      if ((byte >> bit & 1) != 0) table[byte].places |= bit << 8 * table[byte].count++;
    }
  }
  return table;
}();

// The share of a strip's pairs from which the exact kernel is faster than rescoring one by one.
// Both times are nanoseconds a pair on a Skylake core.
double break_even_share(const Scorer& scorer) {
  if (scorer.a.slice.side->rows.is_sparse) return 1;
  const double columns = scorer.plan.space.width;
  return (5 + 0.3 * columns) / (220 + 0.9 * columns);
}

}  // namespace

std::size_t FilterTiler::scratch_bytes(const Plan& plan) {
  const int width = plan.sketch_width + (plan.projection ? plan.projection->width() : 0);
  return std::size_t{kPanelRows + kStripRows} * width +
         std::size_t{kPanelRows} * kStripRows * (sizeof(Hit) + sizeof(Candidate)) +
         kLeastBatch * sizeof(Candidate) + sizeof(FilterTiler);
}

FilterTiler::FilterTiler(Scorer& scorer, ExactTiler& exact)
    : scorer_(scorer),
      exact_(exact),
      most_share_(break_even_share(scorer)),
      projected_(
          scorer, {scorer.a.projected, &scorer.of_a.projected_demands},
          {scorer.b.projected, scorer.of_b != nullptr ? &scorer.of_b->projected_demands : nullptr},
          true),
      whole_(scorer, {scorer.a, &scorer.of_a.demands},
             {scorer.b, scorer.of_b != nullptr ? &scorer.of_b->demands : nullptr}, false),
      hits_(std::size_t{kStripRows} * kPanelRows),
      batch_(hits_.size() + kLeastBatch) {}

void FilterTiler::choose_rows(std::span<const std::uint64_t> mask, int first, int end) {
  int count = 0;
  for (int word = first / 64; 64 * word < end; ++word) {
    std::uint64_t bits = mask[word];
    if (first > 64 * word) bits &= ~std::uint64_t{0} << first % 64;
    if (end < 64 * word + 64) bits &= ~(~std::uint64_t{0} << end % 64);
    for (int row = 64 * word - first; bits != 0; bits >>= 8, row += 8) {
      const SetBits& set = kSetBits[bits & 0xff];
      const std::uint64_t rows = set.places + 0x0101010101010101U * static_cast<std::uint8_t>(row);
      std::memcpy(&chosen_.rows[count], &rows, sizeof(rows));
      count += set.count;
    }
  }
  // The kernel reads whole groups, so what follows must name rows that exist.
  std::fill_n(&chosen_.rows[count], kGroupRows, 0);
  chosen_.count = count;
}

void FilterTiler::run_strip(Range a, Range own, const Strip& strip) {
  if (projection_pays_) {
    std::array<std::uint64_t, kPanelRows / 64> mask{};
    for (const Hit& hit : projected_.run(strip, chosen_, hits_.data())) {
      mask[hit.a / 64] |= std::uint64_t{1} << hit.a % 64;
    }
    const int before = chosen_.count;
    choose_rows(mask, 0, a.size());
    // Within a cluster whose rows differ by noise, it rules out nothing.
    projection_pays_ = chosen_.count < std::max(before - before / 8, kStripRows);
    if (chosen_.count == 0) return;
  }
  const std::span<const Hit> hits = whole_.run(strip, chosen_, hits_.data());
  // Lists that are not full yet pass everything here, but most of it fails again in `consider`.
  const bool is_cold = scorer_.of_a.cutoff(a.begin) == INFINITY;
  if (std::ssize(hits) > most_share_ * kStripRows * a.size() && !is_cold) {
    is_flooded_ = true;
    if (strip.members == nullptr)
      return exact_.run(scorer_, own, {strip.first, strip.first + strip.size});
  }
  const float unit = 1 / (scorer_.a.panels[a.begin / kPanelRows].steps *
                          scorer_.b.panels[strip.first / kPanelRows].steps);
  for (const Hit& hit : hits) {
    const Candidate pair{static_cast<int>(a.begin + hit.a), static_cast<int>(strip.row(hit.b)),
                         static_cast<float>(hit.product) * unit};
    batch_[waiting_] = pair;
    waiting_ += hit.b < strip.size && pair.b < scorer_.b.slice.count &&
                (!scorer_.is_diagonal || pair.a < pair.b);
  }
  if (waiting_ >= kLeastBatch) finish();
}

void FilterTiler::finish() {
  scorer_.consider(std::span(batch_).first(std::exchange(waiting_, 0)));
}

void FilterTiler::run(Range a, std::int64_t b_panel, const Meetings& meetings) {
  is_flooded_ = false;
  projection_pays_ = scorer_.plan.projection != nullptr;
  projected_.begin_tile(a);
  whole_.begin_tile(a);
  const Range b = panel_rows(scorer_.b, b_panel);
  const std::int64_t panel_start = a.begin / kPanelRows * kPanelRows;
  const Range own{std::max(a.begin, panel_start + meetings.a_begin),
                  std::min(a.end, panel_start + meetings.a_end)};
  const bool is_lined_up = meetings.line_size > 0;
  const int size = is_lined_up ? meetings.line_size : b.size();
  for (int first = 0; first < size; first += kStripRows) {
    const Strip strip{b.begin + (is_lined_up ? 0 : first), std::min(kStripRows, size - first),
                      is_lined_up ? &meetings.line[first] : nullptr};
    const std::int64_t end =
        scorer_.is_diagonal && !is_lined_up ? std::min(a.end, strip.first + strip.size) : a.end;
    choose_rows(meetings.masks[first / kStripRows], static_cast<int>(a.begin - panel_start),
                static_cast<int>(end - panel_start));
    if (chosen_.count > 0) run_strip(a, own, strip);
  }
}

}  // namespace nearkin::cpu
