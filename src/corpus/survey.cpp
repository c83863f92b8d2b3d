#include "corpus/survey.hpp"

#include <fmt/format.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <exception>
#include <mutex>

#include "corpus/coordinates.hpp"
#include "platform/option_names.hpp"
#include "platform/parallel.hpp"

namespace nearkin {
namespace {

constexpr int kColumnBits = 21;

// Rows with one heaviest column are often near, and a near row tightens a threshold at once.
// The norm comes first, since the rows of a leaf share a scale.
std::uint32_t sparse_sort_key(int metric, const RowFacts& facts, int heaviest_column) {
  // The factor keeps unit rows, whose norms differ by rounding, off the edge between two classes.
  const double square = uses_unit_rows(metric) ? 1 : facts.norm;
  const auto exponent =
      static_cast<std::uint32_t>(std::bit_cast<std::uint64_t>(1.4 * square) >> 52);
  return exponent << kColumnBits | (heaviest_column & ((1U << kColumnBits) - 1));
}

struct Extremes {
  double peak = 0;  // As `peak_of`.
  std::size_t peak_at = 0;
  bool has_negative = false;
};

// A sparse row is short, so the end of each loop over it costs a mispredicted branch. One loop
// therefore finds all three.
Extremes extremes_of(std::span<const double> values) {
  std::int64_t peak = 0;
  std::size_t peak_at = 0;
  std::int64_t signs = 0;
  for (std::size_t at = 0; at < values.size(); ++at) {
    const auto bits = std::bit_cast<std::int64_t>(values[at]);
    const std::int64_t magnitude = bits & INT64_MAX;
    const std::size_t is_heavier = magnitude > peak ? 1 : 0;
    peak_at = std::max(peak_at, at * is_heavier);
    peak = std::max(peak, magnitude);
    signs |= bits;
  }
  return {std::bit_cast<double>(peak), peak_at, signs < 0};
}

std::uint64_t hash_row(const Rows& rows, std::int64_t row, std::span<const double> values) {
  const std::uint64_t of_columns =
      rows.is_sparse ? XXH3_64bits(rows.ids + rows.offsets[row], values.size() * sizeof(int)) : 0;
  return XXH3_64bits(values.data(), values.size_bytes()) ^ of_columns;
}

void check_finite(const Rows& rows, std::int64_t row, std::span<const double> values) {
  const auto bad = std::ranges::find_if(values, [](double x) { return !std::isfinite(x); });
  if (bad == values.end()) return;
  refuse_value(rows.name, row, rows.column_at(row, bad - values.begin()), *bad);
}

void check_bits(const Rows& rows, std::int64_t row, std::span<const double> values) {
  const auto bad = std::ranges::find_if(values, [](double x) { return x != 0 && x != 1; });
  if (bad == values.end()) return;
  throw Error(fmt::format(
      "row {}, column {} of {} is {}, but tanimoto takes only 0 and 1; set {} if each value is a "
      "byte of eight columns, or use {} to count any other value as 1",
      row, rows.column_at(row, bad - values.begin()), rows.name, *bad, option("packed"),
      option("metric", std::string("jaccard"))));
}

void check_site(const Rows& rows, std::int64_t row, std::span<const double> site, bool in_degrees) {
  // In float32, a right angle rounds up.
  const double right_angle = in_degrees ? 90 : static_cast<float>(NK_PI / 2);
  if (std::abs(site[0]) > right_angle) {
    throw Error(fmt::format("row {}, column 0 of {} is {}, a latitude past {}; {}", row, rows.name,
                            site[0], in_degrees ? "90 degrees" : "pi/2",
                            in_degrees
                                ? "the latitude comes first, and then the longitude"
                                : "haversine takes radians, so use " +
                                      option("metric", std::string("earth_km")) + " for degrees"));
  }
  if (std::abs(site[1]) > 4 * kMostTurns * right_angle) {
    throw Error(
        fmt::format("row {}, column 1 of {} is {}, a longitude past {} turns; give it in {}", row,
                    rows.name, site[1], int{kMostTurns}, in_degrees ? "degrees" : "radians"));
  }
}

// The norm that the row has when it is stored dense.
double norm_in_lanes(int metric, SparseRow row) {
  bool is_shared = false;
  SparseRow other = row;
  if (uses_differences(metric)) other.end = other.at;
  return sum_in_lanes(metric, row, other, &is_shared);
}

// A long row arrives while the one before is worked on, if it is not asked for all at once.
[[gnu::always_inline]] inline void fetch_quarter(const Rows& rows, std::int64_t before,
                                                 int quarter) {
  if (!has_long_rows(rows) || before + 1 == rows.count) return;
  const std::size_t bytes = rows.columns * rows.value_bytes() / 4;
  prefetch_all(static_cast<const std::byte*>(rows.address(before + 1)) + quarter * bytes, bytes);
}

// Fills in the arrays of a survey for some rows, and keeps their totals.
class Surveyor {
 public:
  Surveyor(const Rows& rows, const SurveyTask& task, Survey& survey)
      : rows_(rows), task_(task), survey_(survey) {}

  std::int64_t empty_rows = 0;
  bool has_negative = false;

  void add(std::int64_t row) {
    values_.resize(rows_.length(row));
    rows_.read(row, values_.data());
    rows_.is_sparse ? add_sparse(row) : add_dense(row);
  }

 private:
  void add_dense(std::int64_t row) {
    fetch_quarter(rows_, row, 0);
    const double stored_peak = peak_of(values_);
    check_values(row, stored_peak);
    clear_signs_of_zeros(values_);
    fetch_quarter(rows_, row, 1);
    survey_.hashes[row] = hash_row(rows_, row, values_);
    fetch_quarter(rows_, row, 2);
    const RowFacts facts = dense_facts(metric_, values_);
    accept(row, facts, stored_peak);
    fetch_quarter(rows_, row, 3);
    if (!task_.wants_sort_keys) return;
    to_coordinates(metric_, facts.mean, unit_factor(metric_, facts.norm), task_.centre, values_);
    survey_.sort_keys[row] = scale_key(peak_of(values_));
    if (task_.wants_norm_keys)
      survey_.norm_keys[row] = std::bit_cast<std::uint64_t>(square_of(values_)) >> 32;
  }

  void add_sparse(std::int64_t row) {
    const Extremes extremes = extremes_of(values_);
    survey_.hashes[row] = hash_row(rows_, row, values_);
    check_values(row, extremes.peak);
    RowFacts facts = sparse_facts(metric_, static_cast<double>(rows_.columns), values_);
    if (task_.in_lanes) facts.norm = norm_in_lanes(metric_, rows_.sparse_row(row));
    accept(row, facts, extremes.peak);
    has_negative |= extremes.has_negative;
    if (!task_.wants_sort_keys) return;
    const std::int64_t heaviest =
        rows_.offsets[row] + (has(metric_, kPresence) ? 0 : extremes.peak_at);
    survey_.sort_keys[row] =
        values_.empty() ? 0 : sparse_sort_key(metric_, facts, rows_.ids[heaviest]);
  }

  void check_values(std::int64_t row, double stored_peak) const {
    if (!std::isfinite(stored_peak)) check_finite(rows_, row, values_);
    if (has(metric_, kOnlyBits)) check_bits(rows_, row, values_);
    if (has(metric_, kSphere)) check_site(rows_, row, values_, has(metric_, kDegrees));
  }

  void accept(std::int64_t row, RowFacts facts, double stored_peak) {
    check_range(rows_, metric_, row, stored_peak, facts.norm);
    facts.id = facts.label = static_cast<int>(row);
    survey_.facts[row] = facts;
    empty_rows += stored_peak == 0 ? 1 : 0;
  }

  const Rows& rows_;
  const SurveyTask& task_;
  int metric_ = task_.metric;
  Survey& survey_;
  Array<double> values_;
};

}  // namespace

void check_range(const Rows& rows, int metric, std::int64_t row, double peak, double norm) {
  // Cosine multiplies two squared norms, so fourth powers must stay within float64.
  if (!has(metric, kPresence | kMismatches | kSphere) && peak != 0 &&
      (peak < 1e-70 || peak > 1e70)) {
    throw Error(fmt::format(
        "the largest magnitude in row {} of {} is {}, outside the range of 1e-70 to 1e70 "
        "in which float64 distances are exact; rescale the values",
        row, rows.name, peak));
  }
  if (has(metric, kLessMean) && norm > 0 && norm < 1e-150) {
    throw Error(
        fmt::format("row {} of {} differs from its mean by less than 1e-75, too little for a "
                    "correlation in float64; rescale the values",
                    row, rows.name));
  }
}

std::uint32_t scale_key(double peak) {
  return static_cast<std::uint32_t>(std::bit_cast<std::uint64_t>(1.1 * peak) >> 51);
}

Survey survey_rows(const Rows& rows, const SurveyTask& task) {
  Survey survey;
  survey.facts.resize(rows.count);
  survey.hashes.resize(rows.count);
  survey.sort_keys.resize(task.wants_sort_keys ? rows.count : 0);
  survey.norm_keys.resize(task.wants_norm_keys ? rows.count : 0);
  std::mutex mutex;
  std::int64_t first_bad_range = rows.count;
  std::exception_ptr first_error;
  const std::int64_t grain = rows.is_sparse ? 1024 : 1 + (1 << 15) / (rows.columns + 16);
  parallel_for(rows.count, grain, [&](std::int64_t begin, std::int64_t end) {
    try {
      Surveyor surveyor(rows, task, survey);
      for (std::int64_t row = begin; row < end; ++row) surveyor.add(row);
      const std::scoped_lock lock(mutex);
      survey.empty_rows += surveyor.empty_rows;
      survey.has_negative |= surveyor.has_negative;
    } catch (const Error&) {
      // The message names the first bad row, whichever thread finds one first.
      const std::scoped_lock lock(mutex);
      if (begin < first_bad_range) first_error = std::current_exception();
      first_bad_range = std::min(first_bad_range, begin);
    }
  });
  if (first_error) std::rethrow_exception(first_error);
  return survey;
}

}  // namespace nearkin
