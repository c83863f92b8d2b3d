// The features are the columns that the user names, or else every column of numbers that is not
// left out. One of those that may be an id or a label is a question.

#include <fmt/ranges.h>

#include "io/column_names.hpp"
#include "io/text/delimited/layout.hpp"

namespace nearkin::io {
namespace {

// In a message, and as notes.
constexpr std::size_t kMostListed = 8;

// How an option can name the column.
std::string word_for(const Layout& layout, std::size_t column) {
  const bool can_use_name = layout.has_name(column) && !to_integer(layout.names[column]) &&
                            layout.names[column].find_first_of(",\n") == std::string::npos &&
                            std::ranges::count(layout.names, layout.names[column]) == 1;
  return can_use_name ? layout.names[column] : std::to_string(column);
}

// A few values in a row may be chance, unless they start where a count does.
bool counts_rows(const Layout& layout) {
  if (layout.rows.size() < 3) return false;
  const std::int64_t first = to_integer((*layout.rows[0])[0].text).value_or(0);
  return (first == 0 || first == 1 || layout.rows.size() >= 8) && layout.counts_rows_from(first);
}

void ask_about_ids(const Layout& layout) {
  if (layout.names.empty() || layout.kinds.size() == 1) return;
  std::vector<std::size_t> doubtful;
  std::vector<std::string> described;
  std::vector<std::string> all;
  // pandas gives the levels of an index no names, and puts them before the features.
  const auto first_named =
      std::ranges::find_if(layout.features, [&](std::size_t at) { return layout.has_name(at); });
  for (const std::size_t at : layout.features) {
    if (layout.features.size() <= kMostListed) all.push_back(word_for(layout, at));
    const bool may_be_index = (first_named != layout.features.end() && at < *first_named) ||
                              (at == 0 && counts_rows(layout));
    if (!may_be_index && !is_named_like_id(layout.names[at])) continue;
    doubtful.push_back(at);
    described.push_back(layout.describe(at));
    if (doubtful.size() == kMostListed) break;
  }
  if (doubtful.empty()) return;
  fail("{} may be an id or a label, and no feature; use {} to leave that out, or {} to keep it",
       fmt::join(described, " or "), layout.without_columns(doubtful),
       all.empty() ? option("use_columns") : option("use_columns", all));
}

void report_columns(Layout& layout, const std::vector<bool>& is_feature) {
  Dataset& dataset = layout.dataset;
  if (layout.has_header || (layout.request.is_compared && !layout.names.empty())) {
    for (const std::size_t at : layout.features) dataset.column_names.push_back(layout.names[at]);
  }
  std::size_t unasked = 0;
  for (std::size_t at = 0; at < layout.kinds.size(); ++at) {
    if (is_feature[at]) continue;
    dataset.columns_left_out.push_back(layout.has_name(at) ? layout.names[at] : std::to_string(at));
    if (layout.is_skipped[at] || ++unasked > kMostListed) continue;
    const Kind kind = layout.kinds[at];
    const char* const reason = kind == Kind::text ? "is text" : "holds row names";
    layout.note("{} left out: it {}", layout.describe(at),
                kind == Kind::empty ? "is empty" : reason);
  }
  if (unasked > kMostListed) layout.note("{} more such columns left out", unasked - kMostListed);
}

}  // namespace

void choose_columns(Layout& layout) {
  const ReadOptions& options = layout.request.options;
  const std::size_t count = layout.kinds.size();
  const auto find = [&](const std::string& word) { return find_column(word, layout.names, count); };
  layout.is_skipped.resize(count);
  for (const std::string& word : options.skip_columns) layout.is_skipped[find(word)] = true;
  if (options.id_column) {
    layout.id_column = find(*options.id_column);
    layout.is_skipped[*layout.id_column] = true;
  } else if (layout.promised_rows && !layout.is_skipped[0]) {
    layout.id_column = 0;
  }

  std::vector<bool> is_feature(count);
  for (const std::string& word : options.use_columns) {
    const std::size_t at = find(word);
    if (is_feature[at] || layout.is_skipped[at]) {
      fail("{} is in {}, and is named a second time there or in another option",
           layout.describe(at), option("use_columns"));
    }
    is_feature[at] = true;
    layout.features.push_back(at);
  }
  for (std::size_t at = 0; at < count; ++at) {
    if (!options.use_columns.empty()) {
      layout.is_skipped[at] = !is_feature[at];
    } else if (layout.kinds[at] == Kind::numbers && !layout.is_skipped[at]) {
      is_feature[at] = true;
      layout.features.push_back(at);
    }
  }
  if (layout.features.empty()) {
    layout.refuse_lists();
    fail("no column of numbers is left");
  }
  if (options.use_columns.empty()) ask_about_ids(layout);
  report_columns(layout, is_feature);
}

bool Layout::counts_rows_from(std::int64_t first) const {
  return first < INT64_MAX - std::ssize(rows) &&
         std::ranges::all_of(
             rows, [&](const Record* row) { return to_integer((*row)[0].text) == first++; });
}

std::string Layout::describe(std::size_t column) const {
  if (!has_name(column)) return fmt::format("column {}", column);
  return fmt::format("column {} ({})", column, quote(names[column]));
}

std::string Layout::without_columns(std::span<const std::size_t> columns) const {
  std::vector<std::string> words = request.options.skip_columns;
  for (const std::size_t column : columns) words.push_back(word_for(*this, column));
  return option("skip_columns", words);
}

}  // namespace nearkin::io
