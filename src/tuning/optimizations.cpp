#include "tuning/optimizations.hpp"

#include <array>
#include <atomic>
#include <cstdlib>
#include <string>

namespace nearkin {
namespace {

constexpr std::array kNames{"copies",         "lone_columns", "packing",
                            "sparse_form",    "ranked_ties",  "tree",
                            "box_route",      "boxes",        "axes",
                            "leaf_axes",      "gathering",    "spilling",
                            "near_first",     "seeding",      "mixing",
                            "short_sums",     "sorted_norms", "projection",
                            "exact_fallback", "maxima",       "counted_overlap",
                            "sparse_seeds",   "sorted_pairs", "long_rows",
                            "few_queries",    "leaf_scans",   "allowed_subsets",
                            "direct_pairs",   "outlets",      "loading_ahead"};
static_assert(kNames.size() == static_cast<std::size_t>(Optimization::loading_ahead) + 1);

constinit std::array<std::atomic<Switch>, kNames.size()> switches{};

[[maybe_unused]] const bool kHasReadEnvironment = [] {
  const char* names = std::getenv("NEARKIN_OFF");  // NOLINT(concurrency-mt-unsafe)
  const std::string list = std::string(",") + (names != nullptr ? names : "") + ",";
  for (std::size_t at = 0; at < kNames.size(); ++at) {
    if (list.find(std::string(",") + kNames[at] + ",") != std::string::npos)
      switches[at] = Switch::off;
  }
  return true;
}();

// Each is on a cache line of its own.
struct alignas(64) Counter {
  std::atomic<std::int64_t> total;
};
std::array<Counter, kNames.size()> counters;

}  // namespace

bool is_on(Optimization optimization) {
  return switches[static_cast<int>(optimization)] != Switch::off;
}

bool is_forced(Optimization optimization) {
  return switches[static_cast<int>(optimization)] == Switch::forced;
}

void switch_to(Optimization optimization, Switch position) {
  switches[static_cast<int>(optimization)] = position;
}

void count(Optimization optimization, std::int64_t amount) {
  if (amount == 0) return;
  counters[static_cast<int>(optimization)].total.fetch_add(amount, std::memory_order_relaxed);
}

std::int64_t count_of(Optimization optimization) {
  return counters[static_cast<int>(optimization)].total;
}

bool use(Optimization optimization, std::int64_t amount) {
  if (is_on(optimization)) count(optimization, amount);
  return is_on(optimization);
}

}  // namespace nearkin
