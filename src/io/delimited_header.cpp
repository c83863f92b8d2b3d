#include "io/delimited_header.hpp"

#include <algorithm>
#include <functional>

namespace nearkin::io {
namespace {

using Columns = std::span<const std::size_t>;

bool is_whole(const Cell& cell) { return to_integer(cell.text).has_value(); }

bool counts_up(const Record& record, Columns columns, std::int64_t from) {
  return std::ranges::all_of(columns,
                             [&](std::size_t at) { return to_integer(record[at].text) == from++; });
}

// Rising or falling, like the axis of a spectrum.
bool is_ordered(const Record& record, Columns columns) {
  std::vector<double> values;
  for (const std::size_t at : columns) {
    const std::optional<Number> number = to_number(record[at].text, true);
    if (!number) return false;
    values.push_back(number->value);
  }
  return std::ranges::adjacent_find(values, std::greater_equal()) == values.end() ||
         (values.size() > 2 &&
          std::ranges::adjacent_find(values, std::less_equal()) == values.end());
}

}  // namespace

FirstRow judge_first_row(const Sample& sample, std::size_t first, std::span<const Role> roles) {
  const Record& top = sample.records[first];
  std::vector<std::size_t> columns;
  for (std::size_t at = 0; at < roles.size(); ++at) {
    if (roles[at] == Role::feature && top[at].is_numeric()) columns.push_back(at);
  }
  const auto no_later_row = [&](const auto& test) {
    return std::ranges::none_of(
        std::span(sample.records).subspan(first + 1),
        [&](const Record& row) { return sample.is_typical(row) && test(row); });
  };
  if (columns.empty()) return FirstRow::data;
  const auto only_top_has = [&](const auto& test) {
    const auto holds = [&](const Record& row) {
      return std::ranges::count_if(columns, [&](std::size_t at) { return test(row[at]); });
    };
    return holds(top) == std::ssize(columns) && no_later_row(holds);
  };

  const bool from_zero = counts_up(top, columns, 0);
  const std::int64_t year = to_integer(top[columns[0]].text).value_or(0);
  const bool are_years = year >= 1800 && year <= 2100 && counts_up(top, columns, year);
  // R quotes names, and no values.
  const bool are_quoted = only_top_has([](const Cell& cell) { return cell.is_quoted; });
  const bool has_corner = top[0].spelling == Spelling::empty;
  if (no_later_row([](const Record&) { return true; })) {
    return has_corner && from_zero ? FirstRow::header : FirstRow::data;
  }
  if (has_corner && roles[0] != Role::empty) {
    const bool tops_names = roles[0] == Role::text && no_later_row([](const Record& row) {
                              return row[0].spelling == Spelling::empty;
                            });
    if (from_zero || are_years || are_quoted || tops_names) return FirstRow::header;
  }
  const bool is_long = columns.size() > 2;
  const bool tops_fractions = only_top_has(is_whole);
  if ((from_zero && tops_fractions && is_long) ||
      (are_years && is_long && top[0].spelling == Spelling::word)) {
    return FirstRow::likely_header;
  }
  if (are_quoted) return FirstRow::unclear;
  if (columns.size() == 1) {
    return from_zero && tops_fractions ? FirstRow::likely_data : FirstRow::data;
  }
  if (!is_ordered(top, columns)) return FirstRow::data;
  if (tops_fractions && (from_zero || is_long)) return FirstRow::unclear;
  const bool stands_out =
      is_long && no_later_row([&](const Record& row) { return is_ordered(row, columns); });
  return from_zero || tops_fractions || stands_out ? FirstRow::likely_data : FirstRow::data;
}

}  // namespace nearkin::io
