// Delimited text as a format: the steps of layout.hpp in order, and tables and edge lists as text.

#include "io/text/delimited/layout.hpp"
#include "io/text/text_table.hpp"

namespace nearkin::io {
namespace {

// Blank lines at the end do not count, so that -1 is the last line that the user sees.
std::string_view without_blank_end(std::string_view text) {
  return text.substr(0, text.find_last_not_of(" \t\r\n") + 1);
}

std::vector<const char*> find_lines(std::string_view text, std::vector<std::int64_t> numbers) {
  if (numbers.empty()) return {};
  text = without_blank_end(text);
  const std::int64_t count = count_bytes(text, '\n') + 1;
  for (std::int64_t& number : numbers) {
    if (number < -count || number >= count) {
      fail("{} has {}, but the lines run from 0 to {}", option("skip_rows"), number, count - 1);
    }
    if (number < 0) number += count;
  }
  std::ranges::sort(numbers);
  std::vector<const char*> lines;
  for (std::int64_t line = 0; const std::int64_t number : numbers) {
    for (; line < number; ++line) take_line(text);
    lines.push_back(text.data());
  }
  return lines;
}

// For a sample without rows. A header alone is an empty table, but an array's result for no values
// would hide a typo.
void refuse_words(const Layout& layout) {
  const Request& request = layout.request;
  const std::vector<Record>& records = layout.sample.records;
  const bool may_be_header = !request.is_array || request.options.header == true;
  if (std::ranges::count_if(records, &Record::is_content) <= (may_be_header ? 1 : 0)) return;
  layout.refuse_lists();
  const Record& first = *std::ranges::find_if(records, &Record::is_content);
  std::string hint;
  for (const char separator : std::string_view("\t;,|:^~")) {
    const Sample other = take_sample(layout.text, {}, {.delimiter = separator});
    if (other.width > 1) hint = "; try " + option("delimiter", std::string(1, separator));
  }
  fail_at(first.begin, "no column of numbers was found in the text that starts with {}{}",
          quote(first.line()), hint);
}

// One row cannot tell a column of text from a mistyped value.
void refuse_gap_in_list(const Layout& layout) {
  for (std::size_t at = 0; at < layout.kinds.size() && !layout.rows.empty(); ++at) {
    const Kind kind = layout.kinds[at];
    if (layout.is_skipped[at] || (kind != Kind::text && kind != Kind::empty)) continue;
    const Record& row = *layout.rows[0];
    fail_at(row.begin, "{}: {}. To leave the column out, use {}", layout.describe(at),
            explain_non_number(row[at].text), layout.without_columns({&at, 1}));
  }
}

Dataset read(const Bytes& text, const Request& request) {
  const ReadOptions& options = request.options;
  const std::vector<const char*> skipped = find_lines(text.view, options.skip_rows);
  const Dialect dialect{.quoted_newlines = options.quoted_newlines, .skipped_lines = skipped};
  Layout layout{text.view, request, take_sample(text.view, dialect, options)};
  if (layout.sample.width == 0) {
    refuse_words(layout);
    return {};
  }
  find_header(layout);
  if (without_blank_end(layout.body).empty()) return {};
  choose_columns(layout);
  parse_rows(text, layout);
  Dataset dataset = std::move(layout.dataset);
  const std::int64_t rows = dataset.matrix.rows();
  if (request.is_array && rows == 1 && request.max_rows() > 1) refuse_gap_in_list(layout);
  dataset.one_dimensional = dataset.matrix.columns() == 1 || rows == 1;
  return dataset;
}

}  // namespace

// Among the first lines, those without numbers that follow go too, as the levels of a header do.
std::string Layout::without_line(const char* place) const {
  std::vector<std::string> lines;
  for (const std::int64_t line : request.options.skip_rows) lines.push_back(std::to_string(line));
  const auto add = [&](const char* at) {
    const bool is_last = without_blank_end({at, text.end()}).find('\n') == std::string::npos;
    lines.push_back(std::to_string(is_last ? -1 : count_bytes({text.data(), at}, '\n')));
  };
  add(place);
  auto next = std::ranges::upper_bound(sample.records, place, {}, &Record::begin);
  for (; next != sample.records.end() && next->is_content() && next->numbers == 0; ++next)
    add(next->begin);
  return option("skip_rows", lines);
}

void Layout::refuse_lists() const {
  for (const Record& record : sample.records) {
    // Without a column of numbers there may be no separator, and so no fields.
    const std::string_view line = record.line();
    const std::size_t open = line.find('[');
    const std::size_t first = line.find_first_not_of(" [-", open);
    if (first == std::string::npos || !is_digit(line[first])) continue;
    if (open > 0 && std::string_view("\",;\t").find(line[open - 1]) == std::string::npos) continue;
    fail_at(record.begin,
            "{} is a list of numbers; save vectors as Parquet, or with a column for each value",
            quote(line.substr(open)));
  }
}

FileFormat csv_format() {
  return {.name = "csv",
          .extensions = {"csv", "tsv", "txt"},
          .description = "delimited text",
          .storage = Storage::text,
          .options = {"use_columns", "skip_columns", "id_column", "skip_rows", "header",
                      "delimiter", "decimal", "totals", "quoted_newlines"},
          .read = read,
          .contents = {Content::matrix, Content::array, Content::indices, Content::distances,
                       Content::graph, Content::ragged_graph, Content::table},
          .write_matrix = write_text_matrix,
          .write_array = write_text_matrix,
          .write_table = write_text_table};
}

}  // namespace nearkin::io
