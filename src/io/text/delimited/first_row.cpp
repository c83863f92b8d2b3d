// Numbers can name columns too: pandas' 0, 1, 2, years, wavelengths, or the ids in a pivot table.
// Such a header stands apart from the rows below it, and a first row that does not is data.

#include <cmath>

#include "io/column_names.hpp"
#include "io/text/delimited/layout.hpp"

namespace nearkin::io {
namespace {

// A row's values in the columns of numbers, with NaN for what is no plain number.
using Row = std::vector<double>;

bool is_whole(double value) { return value == std::floor(value); }

bool is_ordered(const Row& row) {
  const auto always = [&](auto before) {
    return std::ranges::adjacent_find(row, std::not_fn(before)) == row.end();
  };
  return always(std::less()) || always(std::greater());
}

bool is_evenly_spaced(const Row& row) {
  for (std::size_t at = 2; at < row.size(); ++at) {
    if (row[at] - row[at - 1] != row[1] - row[0]) return false;
  }
  return is_ordered(row) && std::ranges::all_of(row, is_whole);
}

bool counts_up(const Row& row) {
  return is_evenly_spaced(row) && (row.size() == 1 || row[1] == row[0] + 1);
}

bool is_years(const Row& row) {
  return std::ranges::all_of(row, [](double x) { return is_whole(x) && x >= 1800 && x <= 2100; });
}

// Whether most of `top` is of another size than anything below it.
bool is_out_of_scale(const Row& top, std::span<const Row> below) {
  // A single row says little about the range of a column.
  const double above_by = below.size() > 1 ? 2 : 10;
  constexpr double kBelowBy = 10;
  std::size_t apart = 0;
  for (std::size_t at = 0; at < top.size(); ++at) {
    const auto size_of = [&](const Row& row) { return std::abs(row[at]); };
    const auto [least, most] = std::ranges::minmax_element(below, {}, size_of);
    const double size = size_of(top);
    const bool is_above = size_of(*most) > 0 && size > above_by * size_of(*most);
    apart += is_above || (size > 0 && kBelowBy * size < size_of(*least)) ? 1 : 0;
  }
  return 2 * apart > top.size();
}

}  // namespace

FirstRow judge_first_row(const Layout& layout) {
  const Record& record = *layout.rows[0];
  const auto later = std::span(layout.rows).subspan(1);
  const auto no_later_cell = [&](std::size_t at, const auto& test) {
    return std::ranges::none_of(later, test, [&](const Record* row) { return (*row)[at]; });
  };
  std::vector<std::size_t> columns;
  bool has_name_above_numbers = false;
  for (std::size_t at = 0; at < layout.kinds.size(); ++at) {
    if (layout.kinds[at] != Kind::numbers) continue;
    if (record[at].is_numeric()) columns.push_back(at);
    has_name_above_numbers |=
        record[at].is_word() && no_later_cell(at, std::not_fn(&Cell::is_numeric));
  }
  if (columns.empty()) return FirstRow::data;
  std::vector<Row> rows;
  for (const Record* row : layout.rows) {
    Row& values = rows.emplace_back();
    for (const std::size_t at : columns) {
      const std::string_view text = (*row)[at].text;
      const char mark = text.find(',') == std::string_view::npos ? '.' : ',';
      values.push_back(to_number(text, mark).value_or(Number{NAN}).value);
    }
    // A damaged row shows nothing, and is left to the parser.
    if (rows.size() > 1 && std::ranges::any_of(values, [](double x) { return std::isnan(x); }))
      rows.pop_back();
  }
  const Row& top = rows[0];
  const auto below = std::span(rows).subspan(1);
  const auto only_top = [&](const auto& test) {
    return test(top) && std::ranges::none_of(below, test);
  };
  const auto every_column = [&](const auto& test) { return std::ranges::all_of(columns, test); };

  const Cell& corner = record[0];
  const bool counts_from_zero = counts_up(top) && top[0] == 0;
  if (below.empty()) {
    return corner.text.empty() && counts_from_zero ? FirstRow::header : FirstRow::data;
  }
  const bool is_long = top.size() > 2;
  const bool tops_fractions = every_column([&](std::size_t at) {
    const auto is_integer = [](const Cell& cell) { return to_integer(cell.text).has_value(); };
    return is_integer(record[at]) && no_later_cell(at, is_integer);
  });
  // R quotes names, and no values.
  const bool is_quoted = every_column(
      [&](std::size_t at) { return record[at].is_quoted && no_later_cell(at, &Cell::is_quoted); });
  const bool tops_text = layout.kinds[0] == Kind::text;
  const bool has_empty_corner =
      corner.text.empty() && layout.kinds[0] != Kind::empty &&
      no_later_cell(0, [](const Cell& cell) { return cell.text.empty(); });

  if (has_empty_corner && (tops_text || counts_from_zero || is_years(top) || is_quoted)) {
    return FirstRow::header;
  }
  if (is_long && counts_from_zero && tops_fractions) return FirstRow::header;
  if (is_long && corner.is_word() && counts_up(top) && only_top(is_years)) return FirstRow::header;

  if (has_empty_corner || has_name_above_numbers || is_quoted) return FirstRow::doubtful;
  // A total stands apart too, and has a question of its own.
  if (is_named_as_total(record)) return FirstRow::data;
  const bool are_ids = tops_text && std::ranges::all_of(top, is_whole);
  if (only_top(is_years) || (are_ids && is_name_of_entity(corner.text))) return FirstRow::doubtful;
  if (counts_from_zero && (top.size() > 1 || tops_fractions)) return FirstRow::doubtful;
  if (top.size() == 1) return FirstRow::data;
  const bool is_in_order = is_long && is_ordered(top);
  if ((are_ids || is_in_order) && is_out_of_scale(top, below)) return FirstRow::doubtful;
  if (!is_in_order) return FirstRow::data;
  // Unlike "a" or "r1", a word such as "probe" may be the name of the first column.
  const bool has_heading = are_ids && corner.text.size() > 1 && !is_digit(corner.text.back());
  // Three values are in order in every third row, so order alone tells little in a small table.
  const bool is_telling =
      is_evenly_spaced(top) || top.size() >= 5 || below.size() >= (has_heading ? 2U : 8U);
  const bool is_apart =
      (is_telling && only_top(is_ordered)) || (has_heading && only_top(is_evenly_spaced));
  return tops_fractions || is_apart ? FirstRow::doubtful : FirstRow::data;
}

}  // namespace nearkin::io
