// The steps that read delimited text, and what they find out about it.
//
// They share one principle. What is certain is decided, and reported in a note if it leaves
// something out. Where a doubt would change the matrix, reading stops with the option that settles
// it. The layout comes from a sample of the first lines, and every later row must bear it out.
//
//   sample.cpp     the separator
//   header.cpp     which columns hold numbers, and where titles and header end and the rows begin
//   first_row.cpp  whether a first row of numbers is a header
//   columns.cpp    which columns are features
//   rows.cpp       the values, and their decimal mark
//   totals.cpp     a row that is the sum of the others
#pragma once

#include <algorithm>

#include "io/format.hpp"
#include "io/text/fields.hpp"
#include "io/text/lines.hpp"

namespace nearkin::io {

// The first lines, split at the separator.
struct Sample {
  Dialect dialect;
  std::vector<Record> records;
  // The most common number of fields on a line with numbers, or 0 if there is no such line.
  std::size_t width = 0;

  bool is_typical(const Record& record) const {
    return !record.is_marked && record.numbers > 0 && record.cells.size() == width;
  }
};

// What a column holds.
enum class Kind : std::uint8_t { numbers, text, empty, row_names };

// What a line that starts with '#' or '%' is.
enum class Marked : std::uint8_t { comment, row_shaped_comment, row };

struct Layout {
  std::string_view text;
  const Request& request;
  Sample sample;
  Dataset dataset = {};
  std::vector<Kind> kinds = {};
  std::ptrdiff_t numeric_columns = 0;
  // From below the titles and the header to the end of the file.
  std::string_view body = {};
  // The sample's typical rows in the body.
  std::vector<const Record*> rows = {};
  // One for each column, or none. Without a header they are from the last comment above the rows.
  std::vector<std::string> names = {};
  bool has_header = false;
  // From the `rows columns` line that word2vec puts on top.
  std::optional<std::int64_t> promised_rows = {};
  // The file's column for each of the matrix's.
  std::vector<std::size_t> features = {};
  // The columns that an option leaves out, which may hold anything.
  std::vector<bool> is_skipped = {};
  std::optional<std::size_t> id_column = {};

  char separator() const { return sample.dialect.separator; }
  bool has_name(std::size_t at) const { return at < names.size() && !names[at].empty(); }
  Marked judge_marked(const Record& line) const;
  // Whether column 0 of `rows` goes up in steps of 1 from `first`.
  bool counts_rows_from(std::int64_t first) const;

  // How many cells pass `test`: in a column of `rows`, and in a line's columns of numbers.
  std::ptrdiff_t count_cells(std::size_t column, const auto& test) const {
    return std::ranges::count_if(rows, test, [&](const Record* row) { return (*row)[column]; });
  }
  std::ptrdiff_t tally(const Record& line, const auto& test) const {
    std::ptrdiff_t count = 0;
    for (std::size_t at = 0; at < std::min(line.filled, kinds.size()); ++at) {
      count += kinds[at] == Kind::numbers && std::invoke(test, line[at]) ? 1 : 0;
    }
    return count;
  }

  template <class... Args>
  void note(fmt::format_string<Args...> format, Args&&... args) {
    dataset.notes.push_back(fmt::format(format, std::forward<Args>(args)...));
  }
  // For messages: "column 2 ('age')", and the options that leave out more than the user's do.
  std::string describe(std::size_t column) const;
  std::string without_columns(std::span<const std::size_t> columns) const;
  std::string without_line(const char* place) const;
  // Before a vaguer error: fails if a field is a list, as pandas writes a column of vectors.
  void refuse_lists() const;
};

enum class FirstRow : std::uint8_t { data, doubtful, header };

// `dialect` lacks only the separator.
Sample take_sample(std::string_view text, Dialect dialect, const ReadOptions& options);
// Fills in the layout up to `promised_rows`, for a sample that has rows.
void find_header(Layout& layout);
FirstRow judge_first_row(const Layout& layout);
void choose_columns(Layout& layout);
void parse_rows(const Bytes& bytes, Layout& layout);
bool is_named_as_total(const Record& line);
// Whether `line`, which is `row` of the matrix, is a total that is to be left out.
bool is_total(const Layout& layout, const Record& line, const DenseView& matrix, std::int64_t row,
              char mark);

}  // namespace nearkin::io
