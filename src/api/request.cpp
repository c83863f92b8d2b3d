#include "api/request.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <unordered_map>

#include "math/metrics.hpp"
#include "platform/option_names.hpp"

namespace nearkin {
namespace {

// The key of the least similar sets that still meet `similarity`, in (0, 1]. 1 - 0.8 is less than
// 1 / 5, so the difference would lose them. Their share of the union is found between two
// neighbours in the Stern-Brocot tree, one too low and one high enough.
double overlap_limit(double similarity) {
  // Fractions with denominators up to this have different keys.
  constexpr double kLargestUnion = 0x1p26;
  struct Fraction {
    double shared;
    double either;
  };
  const auto is_enough = [&](Fraction share) { return share.shared / share.either >= similarity; };
  Fraction low{0, 1};
  Fraction high{1, 1};
  while (low.either + high.either <= kLargestUnion) {
    const bool lowers_high = is_enough({low.shared + high.shared, low.either + high.either});
    Fraction& moved = lowers_high ? high : low;
    const Fraction fixed = lowers_high ? low : high;
    for (double steps = 1;; steps *= 2) {
      const Fraction next{moved.shared + steps * fixed.shared, moved.either + steps * fixed.either};
      if (next.either > kLargestUnion || is_enough(next) != lowers_high) break;
      moved = next;
    }
  }
  return (high.either - high.shared) / high.either;
}

double similarity_limit(double similarity, Metric metric) {
  const int parts = description_of(metric);
  if (!has(parts, kAngle | kOverlap)) {
    throw UsageError(fmt::format("{} has no similarity, so {} does not apply; use {}",
                                 name_of(metric), option("min_similarity"), option("radius")));
  }
  const int least = has(parts, kAngle) ? -1 : 0;
  if (!(similarity >= least && similarity <= 1)) {
    throw UsageError(fmt::format("{} must be from {} to 1 under {}, not {}",
                                 option("min_similarity"), least, name_of(metric), similarity));
  }
  // An angle's key is this very difference, and rounds as it does.
  return has(parts, kOverlap) && similarity > 0 ? overlap_limit(similarity) : 1 - similarity;
}

// `others` is how many rows a list could hold, and `own` how many positions the row itself takes.
Request make_request(const SearchOptions& options, Metric metric, std::int64_t others, int own) {
  if (options.k && *options.k < 1)
    throw UsageError(fmt::format("{} must be at least 1, not {}", option("k"), *options.k));
  Request request{.goal = {.k = 0, .limit = INFINITY}, .k = {}};
  if (const std::optional<double> limit = limit_of(options, metric)) {
    request.goal.limit = *limit;
    if (!options.k) return request;
  } else {
    request.k = options.k.value_or(kDefaultK);
  }
  const std::int64_t wanted = options.k.value_or(kDefaultK) - own;
  request.wants_others = wanted > 0;
  request.goal.k = std::max<std::int64_t>(std::min(wanted, others), 1);
  return request;
}

}  // namespace

void check_groups(std::span<const std::int64_t> groups, std::int64_t rows) {
  if (groups.empty() || std::ssize(groups) == rows) return;
  throw Error(fmt::format("there are {} group labels for {} rows", groups.size(), rows));
}

void check_group_sizes(std::span<const Choices> choices, std::span<const std::int64_t> own_groups,
                       std::int64_t wanted, const char* asker) {
  if (own_groups.empty()) return;
  std::unordered_map<std::int64_t, std::int64_t> sizes;
  std::int64_t counted = 0;
  std::int64_t largest = 0;
  for (const auto& [groups, allowed] : choices) {
    for (std::size_t row = 0; row < groups.size(); ++row) {
      if (!allowed.empty() && allowed[row] == 0) continue;
      largest = std::max(largest, ++sizes[groups[row]]);
      if (++counted - largest >= wanted) return;
    }
  }
  for (std::size_t row = 0; row < own_groups.size(); ++row) {
    const std::int64_t others = counted - sizes[own_groups[row]];
    if (others >= wanted) continue;
    throw Error(fmt::format("{} {} needs {} neighbours, but only {} {}rows are outside its group",
                            asker, row, wanted, others,
                            choices[0].allowed.empty() ? "" : "allowed "));
  }
}

void check_query_groups(bool has_groups, std::span<const std::int64_t> query_groups,
                        std::int64_t queries, bool are_needed) {
  if (query_groups.empty()) {
    if (!has_groups || !are_needed || queries == 0) return;
    throw UsageError(
        fmt::format("a search with {} needs {} too", option("groups"), option("query_groups")));
  }
  if (!has_groups) {
    throw UsageError(
        fmt::format("{} needs {} for the data", option("query_groups"), option("groups")));
  }
  if (std::ssize(query_groups) == queries) return;
  throw Error(
      fmt::format("there are {} group labels for {} queries", query_groups.size(), queries));
}

SearchOptions search_options(const Options& options) {
  return {options.k,    options.radius,         options.progress,
          options.stop, options.min_similarity, options.query_groups};
}

std::optional<double> limit_of(const SearchOptions& options, Metric metric) {
  if (options.radius && options.min_similarity) {
    throw UsageError(
        fmt::format("give {} or {}, not both", option("radius"), option("min_similarity")));
  }
  if (options.min_similarity) return similarity_limit(*options.min_similarity, metric);
  if (!options.radius) return std::nullopt;
  const double radius = *options.radius;
  if (std::isnan(radius) || (radius < 0 && !is_negated(metric)))
    throw UsageError(fmt::format("{} cannot be {}", option("radius"), radius));
  return flip_for(metric, radius + 0.0);
}

Request graph_request(std::int64_t rows, const Options& options) {
  if (options.include_self && is_negated(options.metric)) {
    throw UsageError(
        fmt::format("{} does not go with {}, under which a row need not be its own nearest",
                    option("include_self"), option("metric", "dot")));
  }
  if (!options.query_groups.empty())
    throw UsageError(option("query_groups") + " applies to searches, not graphs");
  const int own = options.include_self ? 1 : 0;
  const Request request = make_request(search_options(options), options.metric, rows - 1, own);
  check_groups(options.groups, rows);
  if (!request.k) return request;
  if (*request.k > rows - 1 + own) {
    throw Error(fmt::format(
        "k is {}, but the data has {} row{}, so a row can have at most {} neighbours", *request.k,
        rows, rows == 1 ? "" : "s", std::max<std::int64_t>(rows - 1 + own, 0)));
  }
  check_group_sizes(std::array{Choices{options.groups}}, options.groups, *request.k - own, "row");
  return request;
}

Request search_request(std::int64_t corpus_rows, Metric metric, const SearchOptions& options) {
  const Request request = make_request(options, metric, corpus_rows, 0);
  if (request.k && *request.k > corpus_rows) {
    throw Error(fmt::format("k is {}, but the data has only {} row{}", *request.k, corpus_rows,
                            corpus_rows == 1 ? "" : "s"));
  }
  return request;
}

Request part_request(std::int64_t other_rows, const Options& options) {
  Request request = make_request(search_options(options), options.metric, other_rows, 0);
  request.k.reset();
  return request;
}

// Sparse matrices are not padded either: those of two vectorizers give a column two meanings.
void check_widths(const MatrixView& corpus, const MatrixView& queries) {
  if (columns_of(corpus) == columns_of(queries)) return;
  throw Error(fmt::format("the data has {} columns, but the queries have {}", columns_of(corpus),
                          columns_of(queries)));
}

void check_columns(const MatrixView& data, const Options& options) {
  if (!has(description_of(options.metric), kSphere)) return;
  const char* const name = name_of(options.metric);
  if (options.packed)
    throw UsageError(fmt::format("{} does not go with {}", option("packed"), name));
  // An index may start without rows or columns.
  if (columns_of(data) == 2 || (rows_of(data) == 0 && columns_of(data) == 0)) return;
  throw Error(fmt::format(
      "{} takes two columns, latitude and longitude, but the data has {}; choose them with {}",
      name, columns_of(data), option("use_columns")));
}

void check_fold_width(int width) {
  constexpr int kMaxFoldWidth = 1 << 14;
  if (width >= 0 && width % 64 == 0 && width <= kMaxFoldWidth) return;
  throw UsageError(fmt::format("{} must be a multiple of 64, up to {}, not {}",
                               option("fold_width"), kMaxFoldWidth, width));
}

void refuse_graph_options(const Options& options) {
  if (options.include_self)
    throw UsageError(option("include_self") + " applies to graphs, not searches");
}

void check_part(const Part& part, const std::string& name) {
  check_view(part.rows, name);
  const std::int64_t rows = rows_of(part.rows);
  check_groups(part.groups, rows);
  if (!part.thresholds.empty() && std::ssize(part.thresholds) != rows) {
    throw Error(fmt::format("there are {} thresholds for {} rows", part.thresholds.size(), rows));
  }
  if (!part.positions.empty() && std::ssize(part.positions) != rows) {
    throw Error(fmt::format("there are {} positions for {} rows", part.positions.size(), rows));
  }
  if (!part.prepared.empty() && part.prepared.size() != rows * sizeof(int))
    throw Error("the part was prepared from other rows");
  if (std::ranges::any_of(part.positions,
                          [](int position) { return position < 0 || position >= kMaxRows; }))
    throw Error("a position is negative or too large, so it is not from `join_within`");
  if (std::ranges::any_of(part.thresholds, [](double value) { return std::isnan(value); })) {
    throw Error("a threshold is NaN");
  }
}

}  // namespace nearkin
