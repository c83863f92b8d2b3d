#include "io/text/fields.hpp"

#include <algorithm>

#include "io/fault.hpp"
#include "io/text/lines.hpp"

namespace nearkin::io {
namespace {

constexpr std::size_t kMostFields = std::size_t{1} << 24;

Record record_of_line(std::string_view text, char separator) {
  FieldCursor cursor(take_line(text), {.separator = separator});
  return take_record(cursor);
}

}  // namespace

std::string Field::unescaped() const {
  if (!is_quoted) return std::string(text);
  std::string result;
  for (std::size_t at = 0; at < within_quotes.size(); ++at) {
    result += within_quotes[at];
    if (within_quotes[at] == '"') ++at;
  }
  return result;
}

void FieldCursor::pass_skipped_lines() {
  while (!at_end() && std::ranges::binary_search(dialect_.skipped_lines, at_)) next_line();
}

// Two stray quotes, as in the titles `"Heroes` and `Blue Monday 12"`, look like one long field. It
// shows in that the lines on which they stand are alike, and each a row by itself.
bool FieldCursor::may_join_lines(const char* last_line) const {
  if (dialect_.quoted_newlines) return *dialect_.quoted_newlines;
  const Record first = record_of_line({line_begin_, end_}, separator_);
  const Record last = record_of_line({last_line, end_}, separator_);
  bool are_rows = false;
  for (std::size_t at = 0; at < first.filled && first.cells.size() == last.cells.size(); ++at) {
    are_rows |= first[at].is_numeric() && last[at].is_numeric();
  }
  // Tabs are chosen as the separator because no text holds them.
  if (!are_rows || separator_ == '\t') return !are_rows;
  fail_at(at_,
          "this quote closes on a later line, but each of the two may be a row; use {} for several "
          "rows, or {} for one",
          option("quoted_newlines", false), option("quoted_newlines", true));
}

// A quote that does not close as a field does is plain text, like the token " of a vocabulary.
std::optional<Field> FieldCursor::take_quoted() {
  const char* const begin = at_ + 1;
  const char* last_line = line_begin_;
  for (const char* at = begin; at != end_; ++at) {
    if (*at == '\n' && separator_ == ' ') break;
    if (*at == '\n') last_line = at + 1;
    if (*at != '"') continue;
    if (at + 1 != end_ && at[1] == '"') {
      ++at;
      continue;
    }
    FieldCursor after = *this;
    if (!after.end_field(at + 1) || (last_line != line_begin_ && !may_join_lines(last_line))) break;
    *this = after;
    line_begin_ = last_line;
    return Field{trim({begin, at}), true, {begin, at}};
  }
  return std::nullopt;
}

Field FieldCursor::field() {
  if (at('"') && dialect_.has_quotes) {
    if (const std::optional<Field> quoted = take_quoted()) return *quoted;
  }
  const char* const begin = at_;
  const char* end = at_;
  if (separator_ == ' ') {
    while (!ends_word(end)) ++end;
  } else {
    while (end != end_ && *end != '\n' && *end != separator_) ++end;
  }
  end_field(end);
  return {trim({begin, end})};
}

const Cell& Record::operator[](std::size_t at) const {
  static constexpr Cell kEmpty;
  return at < cells.size() ? cells[at] : kEmpty;
}

std::string_view Record::line() const {
  std::string_view text(begin, end);
  return trim(take_line(text));
}

bool Record::has_lone_mark() const {
  const std::string_view name = (*this)[0].text;
  const std::size_t after = name.find_first_not_of("#%");
  return after == std::string_view::npos || name[after] == ' ' || name[after] == '\t';
}

bool starts_with_comment_mark(std::string_view text) {
  if (!text.starts_with('#')) return text.starts_with('%');
  // A spreadsheet's #N/A in the first column must not hide its row. ### also starts banners.
  const std::string_view head = text.substr(0, 32);
  const std::string_view word = head.substr(0, head.find_first_of(",;| \t\r\n"));
  return word.starts_with("##") || spelling_of(word) != Spelling::missing;
}

Record take_record(FieldCursor& cursor) {
  Record record;
  record.begin = cursor.position();
  cursor.skip_blanks();
  record.is_marked = starts_with_comment_mark(cursor.rest());
  // A stray quote in a comment must not reach into the next line.
  std::string_view rest = cursor.rest();
  FieldCursor comment(record.is_marked ? take_line(rest) : "", {.separator = cursor.separator()});
  for (FieldCursor& fields = record.is_marked ? comment : cursor; fields.has_field();) {
    if (record.cells.size() == kMostFields) {
      fail_at(record.begin, "this line is past the limit of {} fields", kMostFields);
    }
    const Field field = fields.field();
    const Cell& cell = record.cells.emplace_back(Cell{field, spelling_of(field.text)});
    if (cell.spelling != Spelling::empty) record.filled = record.cells.size();
    if (cell.is_numeric()) ++record.numbers;
  }
  cursor.next_record();
  record.end = cursor.position();
  return record;
}

}  // namespace nearkin::io
