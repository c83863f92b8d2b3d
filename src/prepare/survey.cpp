#include <fmt/format.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <exception>
#include <mutex>

#include "core/parallel.hpp"
#include "prepare/fetch.hpp"
#include "prepare/row_math.hpp"
#include "prepare/side.hpp"

namespace nearkin {
namespace {

constexpr int kColumnBits = 21;

// Rows with one heaviest column are often near, and a near row tightens a threshold at once.
// The norm comes first, since the rows of a panel share a scale.
std::uint32_t sparse_key(const Rows& rows, int metric, std::int64_t row,
                         std::span<const double> embedded) {
  if (embedded.empty()) return 0;
  const auto heaviest = std::ranges::max_element(embedded, {}, [](double x) { return fabs(x); });
  const auto column = rows.ids[rows.offsets[row] + (heaviest - embedded.begin())];
  // The factor keeps unit rows, whose norms differ by rounding, off the edge between two classes.
  const double square = uses_unit_rows(metric) ? 1 : square_of(embedded);
  const auto exponent =
      static_cast<std::uint32_t>(std::bit_cast<std::uint64_t>(1.4 * square) >> 52);
  return exponent << kColumnBits | (column & ((1U << kColumnBits) - 1));
}

std::uint64_t hash_row(const Rows& rows, std::int64_t row, std::span<const double> values) {
  if (!rows.is_addressable()) return XXH3_64bits(values.data(), values.size_bytes());
  const std::uint64_t seed =
      rows.is_sparse ? XXH3_64bits(rows.ids + rows.offsets[row], values.size() * sizeof(int)) : 0;
  return XXH3_64bits(rows.address(row), values.size() * rows.value_bytes()) ^ seed;
}

void check_finite(const Rows& rows, std::int64_t row, std::span<const double> values) {
  const auto bad = std::ranges::find_if(values, [](double x) { return !std::isfinite(x); });
  if (bad == values.end()) return;
  const std::int64_t at = bad - values.begin();
  refuse_value(rows.name, row, rows.is_sparse ? rows.ids[rows.offsets[row] + at] : at, *bad);
}

// A long row arrives while the one before is worked on, if it is not asked for all at once.
[[gnu::always_inline]] inline void fetch_quarter(const Rows& rows, std::int64_t before,
                                                 int quarter) {
  if (!has_long_rows(rows) || before + 1 == rows.count) return;
  const std::size_t bytes = rows.columns * rows.value_bytes() / 4;
  prefetch_all(static_cast<const std::byte*>(rows.address(before + 1)) + quarter * bytes, bytes);
}

// Fills in the arrays of `survey` for a range of rows, and returns that range's totals.
Survey survey_range(const Rows& rows, int metric, std::span<const double> centre,
                    std::int64_t begin, std::int64_t end, Survey& survey) {
  Survey totals;
  Array<double> values;
  for (std::int64_t row = begin; row < end; ++row) {
    values.resize(rows.length(row));
    rows.read(row, values.data());
    fetch_quarter(rows, row, 0);
    const double stored_peak = peak_of(values);
    if (!std::isfinite(stored_peak)) check_finite(rows, row, values);
    fetch_quarter(rows, row, 1);
    survey.hashes[row] = hash_row(rows, row, values);
    fetch_quarter(rows, row, 2);

    RowFacts facts = rows.is_sparse
                         ? sparse_facts(metric, static_cast<double>(rows.columns), values)
                         : dense_facts(metric, values);
    check_range(rows, metric, row, stored_peak, facts.norm);
    facts.id = facts.label = static_cast<int>(row);
    survey.facts[row] = facts;
    if (rows.is_sparse && !totals.has_negative) {
      totals.has_negative = std::ranges::any_of(values, [](double x) { return x < 0; });
    }

    embed_row(metric, rows.is_sparse ? 0 : facts.mean, unit_factor(metric, facts.norm), centre,
              values);
    fetch_quarter(rows, row, 3);
    const auto [peak, square] = size_of(values);
    survey.sort_keys[row] =
        rows.is_sparse ? sparse_key(rows, metric, row, values) : scale_key(peak);
    if (!rows.is_sparse) survey.square_keys[row] = square_key(square);
    totals.peak = std::max(totals.peak, peak);
    totals.longest_row = std::max(totals.longest_row, std::ssize(values));
    totals.empty_rows += stored_peak == 0 ? 1 : 0;
  }
  return totals;
}

}  // namespace

void check_range(const Rows& rows, int metric, std::int64_t row, double peak, double norm) {
  // Cosine multiplies two squared norms, so fourth powers must stay within float64.
  if (metric != kJaccard && peak != 0 && (peak < 1e-70 || peak > 1e70)) {
    throw Error(fmt::format(
        "the largest magnitude in row {} of {} is {}, outside the range of 1e-70 to 1e70 "
        "in which float64 distances are exact; rescale the values",
        row, rows.name, peak));
  }
  if (metric == kCorrelation && norm > 0 && norm < 1e-150) {
    throw Error(
        fmt::format("row {} of {} differs from its mean by less than 1e-75, too little for a "
                    "correlation in float64; rescale the values",
                    row, rows.name));
  }
}

std::uint32_t scale_key(double peak) {
  return static_cast<std::uint32_t>(std::bit_cast<std::uint64_t>(1.1 * peak) >> 51);
}

std::uint32_t square_key(double square) {
  return static_cast<std::uint32_t>(std::bit_cast<std::uint64_t>(square) >> 40);
}

Survey survey_rows(const Rows& rows, int metric, std::span<const double> centre) {
  Survey survey;
  survey.facts.resize(rows.count);
  survey.hashes.resize(rows.count);
  survey.sort_keys.resize(rows.count);
  survey.square_keys.resize(rows.is_sparse ? 0 : rows.count);
  std::mutex mutex;
  std::int64_t first_bad_range = rows.count;
  std::exception_ptr first_error;
  const std::int64_t grain = rows.is_sparse ? 1024 : 1 + (1 << 15) / (rows.columns + 16);
  parallel_for(rows.count, grain, [&](std::int64_t begin, std::int64_t end) {
    try {
      const Survey totals = survey_range(rows, metric, centre, begin, end, survey);
      const std::scoped_lock lock(mutex);
      survey.peak = std::max(survey.peak, totals.peak);
      survey.longest_row = std::max(survey.longest_row, totals.longest_row);
      survey.empty_rows += totals.empty_rows;
      survey.has_negative |= totals.has_negative;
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
