#include "samples.hpp"

#include <algorithm>
#include <cmath>
#include <set>

namespace nearkin::test {
namespace {

constexpr std::int64_t kClusters = 7;

std::vector<std::int64_t> draw_columns(Shape shape, Random& random) {
  std::set<std::int64_t> columns;
  if (shape.entries == 0) {
    for (std::int64_t column = 0; column < shape.columns; ++column) {
      columns.insert(columns.end(), column);
    }
  }
  for (std::int64_t left = random.below(2 * shape.entries + 1); left > 0; --left) {
    const double place = random.uniform();
    columns.insert(
        static_cast<std::int64_t>(place * place * place * static_cast<double>(shape.columns)));
  }
  return {columns.begin(), columns.end()};
}

template <class Value>
Row draw_row(Shape shape, Random& random, Value value_at) {
  Row row;
  for (const std::int64_t column : draw_columns(shape, random)) {
    row.push_back({column, static_cast<double>(value_at(column))});
  }
  return row;
}

Row bell_row(Shape shape, Random& random, double scale = 1, double shift = 0) {
  return draw_row(shape, random, [&](std::int64_t) { return shift + scale * random.bell(); });
}

Row blurred(Row row, double scale, double noise, Random& random) {
  for (Entry& entry : row) entry.value = scale * entry.value + noise * random.bell();
  return row;
}

Row row_of_kind(Kind kind, Shape shape, std::int64_t row, const std::vector<Row>& centres,
                Random& random) {
  const Row& any_centre = centres[random.below(kClusters)];
  switch (kind) {
    case Kind::uniform:
      return draw_row(shape, random, [&](std::int64_t) { return random.uniform(); });
    case Kind::bell:
      return bell_row(shape, random);
    case Kind::counts:
      return draw_row(shape, random, [&](std::int64_t) { return random.below(4); });
    case Kind::signed_counts:
      return draw_row(shape, random, [&](std::int64_t) { return random.below(5) - 2; });
    case Kind::copies:
      if (random.chance(0.2)) return random.chance(0.5) ? Row{} : bell_row(shape, random);
      return any_centre;
    case Kind::near_copies:
      return blurred(any_centre, 1, random.pick({0.0, 1e-16, 1e-7}), random);
    case Kind::constant_rows:
      if (random.chance(0.7)) return bell_row(shape, random);
      return bell_row(shape, random, 0, random.pick({0.0, 0.1, -3.0}));
    case Kind::far_from_origin:
      return bell_row(shape, random, 1, 1e4);
    case Kind::huge_column:
      return draw_row(shape, random, [&](std::int64_t column) {
        return (column == 0 ? 1e9 : 1) * (1 + random.bell() / 10);
      });
    case Kind::long_rows:
      return bell_row(shape, random, random.chance(0.02) ? 1e6 : 1);
    case Kind::every_scale:
      return bell_row(shape, random, std::ldexp(1.0, static_cast<int>(random.below(200)) - 100));
    case Kind::tight_clusters:
      return blurred(any_centre, 1e3, 1e-2, random);
    case Kind::sorted_clusters:
      return blurred(centres[row * kClusters / shape.rows], 3, 1, random);
    case Kind::descending_line:
      return blurred(centres[0], static_cast<double>(shape.rows - row), 0, random);
    case Kind::leading_columns:
      return draw_row(shape, random, [&](std::int64_t column) {
        return random.bell() / static_cast<double>(column + 1);
      });
    case Kind::sentinels:
      break;
  }
  return draw_row(shape, random,
                  [&](std::int64_t) { return random.chance(0.01) ? -9999 : random.uniform(); });
}

}  // namespace

double Random::uniform() {
  // SplitMix64.
  std::uint64_t bits = state_ += 0x9e3779b97f4a7c15;
  bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9;
  bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
  return static_cast<double>((bits ^ (bits >> 31)) >> 11) * 0x1p-53;
}

double Random::bell() {
  double sum = 0;
  for (int term = 0; term < 3; ++term) sum += 2 * uniform() - 1;
  return sum;
}

std::int64_t Random::below(std::int64_t limit) {
  return static_cast<std::int64_t>(uniform() * static_cast<double>(limit));
}

const char* name_of(Kind kind) {
  constexpr std::array<const char*, kNumKinds> kNames{
      "uniform",     "bell",           "counts",          "signed_counts",   "copies",
      "near_copies", "constant_rows",  "far_from_origin", "huge_column",     "long_rows",
      "every_scale", "tight_clusters", "sorted_clusters", "descending_line", "leading_columns",
      "sentinels"};
  return kNames[static_cast<int>(kind)];
}

Table draw(Kind kind, Shape shape, Random& random) {
  std::vector<Row> centres(kClusters);
  for (Row& centre : centres) centre = bell_row(shape, random);
  Table table{.columns = shape.columns, .rows = {}};
  for (std::int64_t at = 0; at < shape.rows; ++at) {
    Row& row = table.rows.emplace_back(row_of_kind(kind, shape, at, centres, random));
    std::erase_if(row, [](const Entry& entry) { return entry.value == 0; });
  }
  return table;
}

Table draw(Kind kind, Shape shape) {
  Random random(shape.rows + shape.columns);
  return draw(kind, shape, random);
}

Table normalized(Table table) {
  for (Row& row : table.rows) {
    double norm = 0;
    for (const Entry& entry : row) norm += entry.value * entry.value;
    for (Entry& entry : row) entry.value /= std::sqrt(norm);
  }
  return table;
}

Table widened(const Table& table, std::int64_t columns, double noise) {
  Random random(columns);
  const Table map = draw(Kind::bell, {table.columns, columns}, random);
  Table wide{.columns = columns, .rows = {}};
  for (const Row& row : table.rows) {
    Row& target = wide.rows.emplace_back();
    for (std::int64_t column = 0; column < columns; ++column)
      target.push_back({column, noise * random.bell()});
    for (const Entry& entry : row) {
      for (const Entry& weight : map.rows[entry.column])
        target[weight.column].value += entry.value * weight.value;
    }
    std::erase_if(target, [](const Entry& entry) { return entry.value == 0; });
  }
  return wide;
}

Table draw_bits(Shape shape, double probability, Random& random) {
  Table table{.columns = shape.columns, .rows = std::vector<Row>(shape.rows)};
  for (Row& row : table.rows) {
    for (std::int64_t column = 0; column < shape.columns; ++column) {
      if (random.chance(probability)) row.push_back({column, 1});
    }
  }
  return table;
}

Table identity(std::int64_t rows) {
  Table table{.columns = rows, .rows = {}};
  for (std::int64_t row = 0; row < rows; ++row) table.rows.push_back({{row, 1}});
  return table;
}

std::vector<std::int64_t> draw_groups(std::int64_t rows, Random& random) {
  const std::int64_t count =
      std::min(rows, random.pick<std::int64_t>({2, kClusters, rows / 2 + 2}));
  const bool in_runs = random.chance(0.5);
  // Labels that differ only above bit 31 catch a back end that narrows them.
  const auto spacing = random.pick<std::int64_t>({1, -1, std::int64_t{1} << 40});
  std::vector<std::int64_t> groups(rows);
  for (std::int64_t row = 0; row < rows; ++row) {
    groups[row] = spacing * (in_runs ? row * count / rows : row % count);
  }
  return groups;
}

void set_radius(Job& job, std::int64_t row, std::int64_t rank) {
  const auto cap = job.options.k;
  job.options.k = rank + 1;
  job.options.radius.reset();
  const List nearest = reference_list(job, row);
  job.options.radius = nearest.empty() ? 0 : nearest.back().distance;
  job.options.k = cap;
}

}  // namespace nearkin::test
