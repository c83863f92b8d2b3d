#include <algorithm>
#include <cstring>

#include "backends/cpu/dense/tilers.hpp"
#include "platform/numbers.hpp"
#include "platform/stop.hpp"
#include "tuning/constants.hpp"
#include "tuning/optimizations.hpp"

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
double break_even_share(const Scorer& scorer) {
  if (scorer.a.slice.corpus->rows.is_sparse || scorer.has_few_queries ||
      !is_on(Optimization::exact_fallback))
    return 1;
  const double columns = scorer.plan.space.width;
  return tuning::exact_pair_ns(columns) / tuning::rescored_pair_ns(columns);
}

// A bit for each row of the strip that may be a neighbour.
std::uint32_t allowed_rows(const Scorer& scorer, const Strip& strip) {
  if (scorer.allowed.empty()) return ~0U >> (kStripRows - strip.size);
  std::uint32_t bits = 0;
  for (int at = 0; at < strip.size; ++at)
    bits |= (scorer.is_allowed(strip.row(at)) ? 1U : 0U) << at;
  return bits;
}

}  // namespace

std::size_t FilterTiler::scratch_bytes(const Plan& plan) {
  const auto stride = [&](int width) {
    // Kernels with short sums need no alignment.
    return std::max(round_up(width, kMostRowAlignment),
                    width + PlainSketches::start_bytes(width, plan.has_short_sums));
  };
  const int width =
      stride(plan.sketch_width) + stride(plan.projection ? plan.projection->width() : 0);
  return std::size_t{kLeafRows + kStripRows} * width +
         std::size_t{kLeafRows} * kStripRows * (sizeof(Hit) + sizeof(Candidate)) +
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
      hits_(std::size_t{kStripRows} * kLeafRows),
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

void FilterTiler::pass_by(Range a, const Strip& strip, std::uint32_t rows) {
  for (; rows != 0; rows &= rows - 1) {
    const auto j = static_cast<int>(strip.row(std::countr_zero(rows)));
    for (const int i : std::span(chosen_.rows).first(chosen_.count))
      batch_[waiting_++] = {static_cast<int>(a.begin + i), j, INFINITY};
    direct_pairs_ += chosen_.count;
  }
  if (waiting_ >= kLeastBatch) finish();
}

void FilterTiler::run_strip(Range a, const Strip& strip) {
  if (scorer_.plan.sketch_width > 1 << 14) check_stop();
  const std::uint32_t allowed = allowed_rows(scorer_, strip);
  if (!scorer_.allowed.empty() && count_bits(allowed) * chosen_.count <= tuning::kMostDirectPairs &&
      is_on(Optimization::direct_pairs)) {
    return pass_by(a, strip, allowed);
  }
  scorer_.add_multiplied(std::int64_t{chosen_.count} * strip.size);
  if (projection_pays_) {
    std::array<std::uint64_t, kLeafRows / 64> mask{};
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
    if (strip.members == nullptr && use(Optimization::exact_fallback))
      return exact_.run(scorer_, a, {strip.first, strip.first + strip.size});
  }
  const float unit = 1 / (scorer_.a.leaves[a.begin / kLeafRows].steps *
                          scorer_.b.leaves[strip.first / kLeafRows].steps);
  for (const Hit& hit : hits) {
    const Candidate pair{static_cast<int>(a.begin + hit.a), static_cast<int>(strip.row(hit.b)),
                         static_cast<float>(hit.product) * unit};
    batch_[waiting_] = pair;
    waiting_ += (allowed >> hit.b & 1) != 0 && (!scorer_.is_diagonal || pair.a < pair.b);
  }
  if (waiting_ >= kLeastBatch) finish();
}

void FilterTiler::finish() {
  count(Optimization::direct_pairs, std::exchange(direct_pairs_, 0));
  scorer_.consider(std::span(batch_).first(std::exchange(waiting_, 0)));
}

void FilterTiler::run(Range a, std::int64_t b_leaf, const StripMasks& masks) {
  is_flooded_ = false;
  projection_pays_ = scorer_.plan.projection != nullptr && use(Optimization::projection);
  projected_.begin_tile(a);
  whole_.begin_tile(a);
  const Range b = leaf_rows(scorer_.b, b_leaf);
  const std::int64_t leaf_start = a.begin / kLeafRows * kLeafRows;
  const bool is_gathered = masks.num_gathered > 0;
  const int size = is_gathered ? masks.num_gathered : b.size();
  for (int first = 0; first < size; first += kStripRows) {
    const Strip strip{b.begin + (is_gathered ? 0 : first), std::min(kStripRows, size - first),
                      is_gathered ? &masks.gathered[first] : nullptr};
    const std::int64_t end =
        scorer_.is_diagonal && !is_gathered ? std::min(a.end, strip.first + strip.size) : a.end;
    choose_rows(masks.bits[first / kStripRows], static_cast<int>(a.begin - leaf_start),
                static_cast<int>(end - leaf_start));
    if (chosen_.count > 0) run_strip(a, strip);
  }
}

}  // namespace nearkin::cpu
