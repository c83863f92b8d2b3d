#include "summary.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <atomic>
#include <cmath>
#include <vector>

#include "math/metrics.hpp"
#include "platform/parallel.hpp"
#include "platform/scalar.hpp"
#include "terminal.hpp"

namespace nearkin::cli {
namespace {

constexpr std::size_t kBins = 8;
constexpr std::int64_t kRowGrain = 1 << 14;
// The share of rows from which empty or repeated ones are worth a warning.
constexpr double kDominant = 0.2;

// Twice as far from the least value as three quarters of the others reach.
double start_of_tail(std::span<const double> values, double least) {
  std::vector<double> sample;
  for (std::size_t at = 0; at < values.size(); at += values.size() / 4096 + 1) {
    if (values[at] > least) sample.push_back(values[at]);
  }
  if (sample.empty()) return INFINITY;
  const auto quartile = sample.begin() + std::ssize(sample) * 3 / 4;
  std::ranges::nth_element(sample, quartile);
  return *quartile + (*quartile - least);
}

std::string range_label(double from, double to, bool is_whole) {
  const auto text = [&](double value) {
    return is_whole ? with_commas(std::llround(value)) : fmt::format("{:.4g}", value);
  };
  return from == to ? text(from) : text(from) + " to " + text(to);
}

std::string spread_of(const Neighbors& found) {
  if (found.rows == 0) return {};
  Array<double> values(found.rows);
  parallel_each(found.rows, kRowGrain, [&](std::int64_t row) {
    const std::span distances = found.distances_of(row);
    values[row] = found.k ? distances.back() : static_cast<double>(distances.size());
  });
  const char* const what = is_negated(found.metric) ? "product with" : "distance to";
  return (found.k ? fmt::format("{} neighbour {}:\n", what, *found.k) : "neighbours per row:\n") +
         histogram_of(values);
}

bool is_empty_row(const MatrixView& matrix, std::int64_t row) {
  const auto all_zero = [](Values values, std::int64_t first, std::int64_t count,
                           std::int64_t stride) {
    return visit_values(values, [&](const auto* data) {
      std::int64_t at = 0;
      while (at < count && data[first + at * stride] == 0) ++at;
      return at == count;
    });
  };
  if (const auto* dense = std::get_if<DenseView>(&matrix)) {
    return all_zero(dense->values, row * dense->row_stride, dense->columns, dense->column_stride);
  }
  const auto& csr = std::get<CsrView>(matrix);
  const std::int64_t first = index_at(csr.offsets, row);
  return all_zero(csr.values, first, index_at(csr.offsets, row + 1) - first, 1);
}

// A few empty rows are enough: by Euclid the origin is nearer than any row with nothing in common.
std::int64_t rows_with_empty_neighbor(const Matrix& corpus, const Neighbors& found) {
  Array<std::uint8_t> is_empty(corpus.rows());
  parallel_each(corpus.rows(), kRowGrain,
                [&](std::int64_t row) { is_empty[row] = is_empty_row(corpus, row); });
  std::atomic<std::int64_t> count = 0;
  parallel_for(found.rows, kRowGrain, [&](std::int64_t begin, std::int64_t end) {
    const auto empty = [&](std::int64_t neighbor) { return is_empty[neighbor] != 0; };
    std::int64_t here = 0;
    for (std::int64_t row = begin; row < end; ++row) {
      here += std::ranges::any_of(found.neighbors_of(row), empty) ? 1 : 0;
    }
    count += here;
  });
  return count;
}

// Nothing unless `count` is a large share of the `total`, which are rows or queries.
std::string warning(std::int64_t count, std::int64_t total, bool is_search, const char* what) {
  const double share = static_cast<double>(count) / static_cast<double>(total);
  if (count == 0 || share < kDominant) return {};
  return fmt::format("warning: {} of {} {} ({:.0f}%) {}\n", with_commas(count), with_commas(total),
                     is_search ? "queries" : "rows", 100 * share, what);
}

std::string warnings_of(const Matrix& corpus, bool is_search, const Neighbors& found) {
  std::string text = warning_of_empty_rows(found.stats, found.rows, is_search);
  const auto warn = [&](std::int64_t count, const char* what) {
    text += warning(count, found.rows, is_search, what);
  };
  // The origin among a handful of dense points is just a point.
  if (corpus.is_sparse() || found.stats.empty_rows > 1) {
    warn(rows_with_empty_neighbor(corpus, found),
         "have an empty row as a neighbour; consider removing the empty rows");
  }
  if (!is_search) {
    warn(found.stats.repeated_rows,
         "are repeated copies of an earlier row, and copies fill each other's lists");
  }
  return text;
}

}  // namespace

std::string describe_shape(const Matrix& matrix, bool is_packed) {
  if (is_packed)
    return fmt::format("{} x {} packed", with_commas(matrix.rows()),
                       with_commas(8 * matrix.columns()));
  return fmt::format("{} x {} {}", with_commas(matrix.rows()), with_commas(matrix.columns()),
                     matrix.is_sparse() ? "sparse" : "dense");
}

// A far tail gets one bin of its own, or a single odd row would press all others into one.
std::string histogram_of(std::span<const double> values) {
  const auto [least, farthest] = std::ranges::minmax(values);
  const double tail = start_of_tail(values, least);
  double most = least;
  double least_of_tail = farthest;
  bool is_whole = true;
  for (const double value : values) {
    if (value > tail) {
      least_of_tail = std::min(least_of_tail, value);
    } else {
      most = std::max(most, value);
    }
    is_whole &= std::abs(value) < 1e9 && value == std::floor(value);
  }
  const double step =
      is_whole ? std::floor((most - least) / kBins) + 1 : most / kBins - least / kBins;
  const auto bin_of = [&](double value) -> std::size_t {
    if (!(step > 0 && std::isfinite(step))) return 0;
    const double place = is_whole ? (value - least) / step : value / step - least / step;
    return static_cast<std::size_t>(std::clamp<double>(place, 0, kBins - 1));
  };
  const std::size_t bins = bin_of(most) + 1;
  std::vector<std::string> labels;
  for (double from = least; labels.size() < bins; from += step) {
    const double to = labels.size() + 1 == bins ? most : from + step - (is_whole ? 1 : 0);
    labels.push_back(range_label(from, to, is_whole));
  }
  if (farthest > most) labels.push_back(range_label(least_of_tail, farthest, is_whole));
  std::vector<std::int64_t> counts(labels.size());
  for (const double value : values) ++counts[value > most ? bins : bin_of(value)];
  return histogram_bars(labels, counts);
}

std::string headline(const std::string& rows, const std::string& goal, Metric metric,
                     const Stats& stats, const Seconds& seconds) {
  return fmt::format("{}, {}, {}, on {} ({})\nread {}, startup {}, compute {}, write {}\n", rows,
                     goal, name_of(metric), stats.device, name_of(stats.backend),
                     format_duration(seconds.read),
                     format_duration(seconds.startup + stats.startup_seconds),
                     format_duration(stats.compute_seconds), format_duration(seconds.write));
}

std::string warning_of_empty_rows(const Stats& stats, std::int64_t rows, bool is_search) {
  return warning(stats.empty_rows, rows, is_search,
                 "are empty (all zero), so their neighbours mean little");
}

std::string summary_of(const Matrix& corpus, bool is_packed, bool is_search, const Neighbors& found,
                       const Seconds& seconds) {
  const std::string queries = is_search ? with_commas(found.rows) + " queries in " : "";
  const std::string goal = found.k ? fmt::format("k = {}", *found.k)
                                   : with_commas(std::ssize(found.indices)) + " neighbours";
  return headline(queries + describe_shape(corpus, is_packed), goal, found.metric, found.stats,
                  seconds) +
         spread_of(found) + warnings_of(corpus, is_search, found);
}

}  // namespace nearkin::cli
