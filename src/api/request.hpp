// Checks what a caller asks for, before any work is done.
#pragma once

#include "math/metrics.hpp"
#include "planner/plan.hpp"

namespace nearkin {

constexpr std::int64_t kDefaultK = 5;

struct Request {
  Goal goal;
  // The length of every list in the result, unless it is ragged.
  std::optional<std::int64_t> k;
  // With `include_self` and k = 1, no other row is wanted.
  bool wants_others = true;

  // Of equal rows, no more than these can be in a list, or need one of their own.
  std::int64_t kept_copies() const { return goal.is_capped() ? goal.k + 1 : kEveryCopy; }
};

// Between a reported value and its key, either way.
inline double flip_for(Metric metric, double value) {
  return is_negated(metric) ? 0.0 - value : value;
}

SearchOptions search_options(const Options& options);
// The largest key that `radius` or `min_similarity` admits, if either is set.
std::optional<double> limit_of(const SearchOptions& options, Metric metric);

Request graph_request(std::int64_t rows, const Options& options);
Request search_request(std::int64_t corpus_rows, Metric metric, const SearchOptions& options);
// For a part of a distributed job, which may have any number of rows.
Request part_request(std::int64_t other_rows, const Options& options);

// Consecutive rows that lists choose from. `allowed` is as in `Store`.
struct Choices {
  std::span<const std::int64_t> groups;
  std::span<const std::uint8_t> allowed = {};
};

void check_groups(std::span<const std::int64_t> groups, std::int64_t rows);
// Throws unless `wanted` rows lie outside the group of each `asker`, which is "row" or "query".
void check_group_sizes(std::span<const Choices> choices, std::span<const std::int64_t> own_groups,
                       std::int64_t wanted, const char* asker);
// With `are_needed`, data that has groups must not be searched without.
void check_query_groups(bool has_groups, std::span<const std::int64_t> query_groups,
                        std::int64_t queries, bool are_needed);
void check_widths(const MatrixView& corpus, const MatrixView& queries);
void check_columns(const MatrixView& data, const Options& options);
void check_fold_width(int width);
void refuse_graph_options(const Options& options);
void check_part(const Part& part, const std::string& name);

}  // namespace nearkin
