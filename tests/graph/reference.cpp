#include "reference.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <stdexcept>
#include <utility>

namespace nearkin::test {
namespace {

constexpr double kSparseCorrelationTolerance = 1e-12;
// Beyond this many pairs, only a sample of the rows is judged.
constexpr std::int64_t kMostPairs = 100'000;
constexpr std::int64_t kLeastSample = 24;

double one_minus_cosine(double product, double norm_x, double norm_y) {
  if (norm_x == 0 || norm_y == 0) return 1;
  return std::clamp(1 - product / std::sqrt(norm_x * norm_y), 0.0, 2.0);
}

double jaccard(double shared, double either) {
  return either == 0 ? 0 : (either - shared) / either;
}

// One row, with what the metrics need of it.
struct Point {
  Row entries;
  // Filled only where the corpus is dense.
  std::vector<double> values;
  double mean = 0;
  double norm = 0;
};

// Every distance between dense rows is made of sums in this order.
template <class Term>
double lane_sum(const Point& x, const Point& y, Term term) {
  std::array<double, 8> lane{};
  for (std::size_t at = 0; at < x.values.size(); ++at) {
    lane[at % 8] += term(x.values[at], y.values[at]);
  }
  return ((lane[0] + lane[1]) + (lane[2] + lane[3])) + ((lane[4] + lane[5]) + (lane[6] + lane[7]));
}

// Between sparse rows, the columns that both, one or the other have are summed apart, in order.
template <class Term>
double three_part_sum(const Point& x, const Point& y, Term term) {
  double shared = 0;
  double only_x = 0;
  double only_y = 0;
  auto a = x.entries.begin();
  auto b = y.entries.begin();
  while (a != x.entries.end() || b != y.entries.end()) {
    if (b == y.entries.end() || (a != x.entries.end() && a->column < b->column)) {
      only_x += term((a++)->value, 0.0);
    } else if (a == x.entries.end() || b->column < a->column) {
      only_y += term(0.0, (b++)->value);
    } else {
      shared += term((a++)->value, (b++)->value);
    }
  }
  return shared + (only_x + only_y);
}

class Ruler {
 public:
  explicit Ruler(const Job& job)
      : metric_(job.options.metric),
        sparse_(job.corpus.matrix.is_sparse() && !job.options.packed),
        columns_(job.corpus.table.columns) {
    for (const Row& row : job.corpus.table.rows) corpus_.push_back(point_of(row));
  }

  std::vector<double> distances_from(const Row& row) const {
    const Point query = point_of(row);
    std::vector<double> distances;
    distances.reserve(corpus_.size());
    for (const Point& point : corpus_) distances.push_back(distance(query, point));
    return distances;
  }

 private:
  template <class Term>
  double sum(const Point& x, const Point& y, Term term) const {
    return sparse_ ? three_part_sum(x, y, term) : lane_sum(x, y, term);
  }

  double count_either(const Point& x, const Point& y) const {
    return sum(x, y, [](double a, double b) { return a != 0 || b != 0 ? 1.0 : 0.0; });
  }

  double product(const Point& x, const Point& y) const {
    if (metric_ != Metric::correlation) return sum(x, y, [](double a, double b) { return a * b; });
    const double stored =
        sum(x, y, [&](double a, double b) { return (a - x.mean) * (b - y.mean); });
    if (!sparse_) return stored;
    return stored + (static_cast<double>(columns_) - count_either(x, y)) * x.mean * y.mean;
  }

  Point point_of(const Row& row) const {
    Point point{.entries = row, .values = std::vector<double>(sparse_ ? 0 : columns_)};
    if (!sparse_) {
      for (const Entry& entry : row) point.values[entry.column] = entry.value;
    }
    const bool constant =
        std::ssize(row) == columns_ &&
        std::ranges::all_of(row, [&](const Entry& entry) { return entry.value == row[0].value; });
    const double total = sum(point, point, [](double a, double /*same*/) { return a; });
    point.mean = constant ? row[0].value : total / static_cast<double>(columns_);
    point.norm = product(point, point);
    return point;
  }

  double distance(const Point& x, const Point& y) const {
    const auto squared_difference = [](double a, double b) { return (a - b) * (a - b); };
    switch (metric_) {
      case Metric::euclidean:
        return std::sqrt(sum(x, y, squared_difference));
      case Metric::sqeuclidean:
        return sum(x, y, squared_difference);
      case Metric::manhattan:
        return sum(x, y, [](double a, double b) { return std::abs(a - b); });
      case Metric::chebyshev: {
        double largest = 0;
        sum(x, y, [&](double a, double b) { return largest = std::max(largest, std::abs(a - b)); });
        return largest;
      }
      case Metric::dot:
        return product(x, y);
      case Metric::cosine:
      case Metric::correlation:
        return one_minus_cosine(product(x, y), x.norm, y.norm);
      case Metric::hamming:
        return sum(x, y, [](double a, double b) { return a != b ? 1.0 : 0.0; }) /
               static_cast<double>(std::max<std::int64_t>(columns_, 1));
      case Metric::haversine:
      case Metric::earth_km:
        throw std::logic_error("sphere_test.cpp has the reference for places");
      case Metric::jaccard:
      case Metric::tanimoto:
        break;
    }
    return jaccard(sum(x, y, [](double a, double b) { return a != 0 && b != 0 ? 1.0 : 0.0; }),
                   count_either(x, y));
  }

  Metric metric_;
  bool sparse_;
  std::int64_t columns_;
  std::vector<Point> corpus_;
};

// The length of a list, unless a radius or a threshold ends it sooner.
std::optional<std::int64_t> k_of(const Options& options) {
  return options.k || options.radius ? options.k : 5;
}

List select(const Job& job, std::int64_t row, const std::vector<double>& distances) {
  const Options& options = job.options;
  const auto within = [&](double distance, double limit) {
    return options.metric == Metric::dot ? distance >= limit : distance <= limit;
  };
  const std::vector<std::int64_t>& own_groups = job.queries ? job.query_groups : job.groups;
  List list;
  for (std::int64_t other = 0; other < std::ssize(distances); ++other) {
    if (!job.queries && other == row) continue;
    if (!own_groups.empty() && own_groups[row] == job.groups[other]) continue;
    if (options.radius && !within(distances[other], *options.radius)) continue;
    if (!job.thresholds.empty() && !within(distances[other], job.thresholds[row])) continue;
    list.push_back({other, distances[other]});
  }
  sort_list(list, options.metric);
  if (options.include_self) list.insert(list.begin(), {row, 0});
  if (const auto k = k_of(options); k && std::ssize(list) > *k) list.resize(*k);
  return list;
}

bool same_bytes(const Neighbor& a, const Neighbor& b) {
  return a.index == b.index &&
         std::bit_cast<std::uint64_t>(a.distance) == std::bit_cast<std::uint64_t>(b.distance);
}

std::string describe_mismatch(std::int64_t row, const List& found, const List& expected) {
  const auto place = std::ranges::mismatch(found, expected, same_bytes).in1 - found.begin();
  const auto from_there = [&](const List& list) {
    std::string text;
    for (auto at = place; at < std::min(place + 3, std::ssize(list)); ++at) {
      text += fmt::format(" {} at {},", list[at].index, list[at].distance);
    }
    return fmt::format("{} of {} in all", text, list.size());
  };
  return fmt::format("row {} from place {} has{}; expected{}", row, place, from_there(found),
                     from_there(expected));
}

std::string fault_in_form(const Job& job, const Neighbors& found) {
  if (found.rows != job.asking().table.size()) return "wrong number of rows";
  if (found.corpus_rows != job.corpus.table.size()) return "wrong number of corpus rows";
  if (found.metric != job.options.metric) return "wrong metric";
  if (std::ssize(found.offsets) != found.rows + 1 || found.offsets.front() != 0 ||
      !std::ranges::is_sorted(found.offsets) || found.offsets.back() != std::ssize(found.indices) ||
      found.indices.size() != found.distances.size()) {
    return "the offsets do not fit the lists";
  }
  const auto in_range = [&](std::int64_t index) { return index >= 0 && index < found.corpus_rows; };
  return std::ranges::all_of(found.indices, in_range) ? "" : "an index is out of range";
}

}  // namespace

std::string Job::description() const {
  std::string text = fmt::format("{} of {}", name_of(options.metric), corpus.description);
  if (queries) text += ", queries " + queries->description;
  if (options.k) text += fmt::format(", k {}", *options.k);
  if (options.radius) text += fmt::format(", radius {}", *options.radius);
  if (options.include_self) text += ", with self";
  if (!groups.empty()) text += ", with groups";
  if (!thresholds.empty()) text += ", with thresholds";
  return text;
}

Neighbors run(const Job& job, Options options) {
  options.groups = job.groups;
  options.query_groups = job.query_groups;
  return job.queries ? search(job.corpus, *job.queries, options) : knn_graph(job.corpus, options);
}

List list_of(const Neighbors& found, std::int64_t row) {
  List list;
  for (std::int64_t at = found.offsets[row]; at < found.offsets[row + 1]; ++at) {
    list.push_back({found.indices[at], found.distances[at]});
  }
  return list;
}

void sort_list(List& list, Metric metric) {
  std::ranges::sort(list, {}, [&](const Neighbor& neighbor) {
    return std::pair{metric == Metric::dot ? -neighbor.distance : neighbor.distance,
                     neighbor.index};
  });
}

List reference_list(const Job& job, std::int64_t row) {
  return select(job, row, Ruler(job).distances_from(job.asking().table.rows[row]));
}

std::string difference(const Neighbors& found, const Neighbors& expected) {
  if (found.rows != expected.rows) return "different numbers of rows";
  for (std::int64_t row = 0; row < found.rows; ++row) {
    const List ours = list_of(found, row);
    const List theirs = list_of(expected, row);
    if (!std::ranges::equal(ours, theirs, same_bytes)) return describe_mismatch(row, ours, theirs);
  }
  return "";
}

Judge::Judge(const Job& job) : job_(job) {
  const bool inexact = job.options.metric == Metric::correlation && job.corpus.matrix.is_sparse();
  const std::int64_t rows = job.asking().table.size();
  const std::int64_t sample =
      std::min(rows, std::max(kLeastSample, kMostPairs / (job.corpus.table.size() + 1)));
  const Ruler ruler(job);
  for (std::int64_t at = 0; at < sample; ++at) {
    const std::int64_t row = at == 0 ? 0 : at * (rows - 1) / (sample - 1);
    std::vector<double> distances = ruler.distances_from(job.asking().table.rows[row]);
    verdicts_.push_back({.row = row, .list = select(job, row, distances), .distances = {}});
    if (inexact) verdicts_.back().distances = std::move(distances);
  }
  if (inexact || sample < rows) {
    second_opinion_ = run(job, {.k = job.options.k,
                                .metric = job.options.metric,
                                .radius = job.options.radius,
                                .include_self = job.options.include_self,
                                .backend = Backend::cpu,
                                .route = Route::exact,
                                .packed = job.options.packed});
  }
}

bool Judge::nearly_agrees(const List& found, const Verdict& verdict) const {
  const auto close = [](double a, double b) {
    return std::abs(a - b) <= kSparseCorrelationTolerance;
  };
  const List& expected = verdict.list;
  const std::size_t first = job_.options.include_self ? 1 : 0;
  if (first == 1 && (found.empty() || !same_bytes(found[0], expected[0]))) return false;
  for (std::size_t at = first; at < std::max(found.size(), expected.size()); ++at) {
    // One list may go on after the other only with rows that lie on the radius.
    const auto distance_in = [&](const List& list) {
      return at < list.size() ? list[at].distance : job_.options.radius.value_or(-1);
    };
    if (!close(distance_in(found), distance_in(expected))) return false;
    if (at < found.size() && !close(found[at].distance, verdict.distances[found[at].index])) {
      return false;
    }
  }
  List others(found.begin() + static_cast<std::ptrdiff_t>(first), found.end());
  sort_list(others, job_.options.metric);
  return std::equal(others.rbegin(), others.rend(), found.rbegin());
}

std::string Judge::fault_in(const Neighbors& found) const {
  if (std::string fault = fault_in_form(job_, found); !fault.empty()) return fault;
  for (const Verdict& verdict : verdicts_) {
    const List list = list_of(found, verdict.row);
    const bool right = verdict.distances.empty()
                           ? std::ranges::equal(list, verdict.list, same_bytes)
                           : nearly_agrees(list, verdict);
    if (!right) return describe_mismatch(verdict.row, list, verdict.list);
  }
  const std::string fault = second_opinion_ ? difference(found, *second_opinion_) : "";
  return fault.empty() ? fault : "against the CPU's exact route, " + fault;
}

}  // namespace nearkin::test
