// Text as lines of fields, which may be quoted.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "io/text/tokenizer.hpp"

namespace nearkin::io {

struct Dialect {
  // ' ' stands for any run of spaces and tabs.
  char separator = ' ';
  // As in `ReadOptions`.
  std::optional<bool> quoted_newlines = {};
  // Without it, quotes are ordinary characters, as among the words of word2vec.
  bool has_quotes = true;
  // The starts of the lines that the user left out, in order.
  std::span<const char* const> skipped_lines = {};
};

struct Field {
  // Without its quotes and outer blanks. Quotes inside are still doubled.
  std::string_view text;
  bool is_quoted = false;
  std::string_view within_quotes = {};  // With its outer blanks.

  // As its writer meant it: blanks within quotes are part of it.
  std::string unescaped() const;
};

class FieldCursor : public Tokenizer {
 public:
  FieldCursor(std::string_view text, const Dialect& dialect)
      : Tokenizer(text, dialect.separator), dialect_(dialect) {
    start_line();
  }

  void next_record() {
    next_line();
    start_line();
  }

  // Between blanks, a lone # after the first field starts a comment.
  bool has_field() {
    if (at_ != end_ && *at_ > '#') return true;
    const bool goes_on = skip_blanks();
    if (separator_ != ' ') return !line_is_done_;
    return goes_on && !(is_past_first_ && *at_ == '#' && ends_word(at_ + 1));
  }

  // A quoted field may hold separators and line ends.
  Field field();

  // Takes the field if it is a bare number.
  Number take_number(char mark) {
    const Number number = parse_number(at_, end_, mark);
    return number.end != nullptr && end_field(number.end) ? number : Number{};
  }

 private:
  void start_line() {
    if (!dialect_.skipped_lines.empty()) pass_skipped_lines();
    line_begin_ = at_;
    is_past_first_ = line_is_done_ = false;
  }

  // If a field can end at `at`, moves past its separator.
  bool end_field(const char* at) {
    if (at != end_ && *at == separator_) {
      ++at;
    } else if (separator_ == ' ') {
      if (!ends_word(at)) return false;
    } else {
      while (at != end_ && is_blank(*at)) ++at;
      if (at == end_ || *at == '\n') {
        line_is_done_ = true;
      } else if (*at++ != separator_) {
        return false;
      }
    }
    at_ = at;
    is_past_first_ = true;
    return true;
  }

  void pass_skipped_lines();
  std::optional<Field> take_quoted();
  bool may_join_lines(const char* last_line) const;

  const char* line_begin_ = nullptr;
  Dialect dialect_;
  bool is_past_first_ = false;
  bool line_is_done_ = false;
};

struct Cell : Field {
  Spelling spelling = Spelling::empty;

  // Anything that was meant as a number, usable or not.
  bool is_numeric() const { return spelling >= Spelling::number; }
  bool is_word() const { return spelling == Spelling::word; }
};

// A line with its fields sorted by spelling, or several lines that quotes join.
struct Record {
  const char* begin = nullptr;
  const char* end = nullptr;
  std::vector<Cell> cells;
  // The cells up to the last that is not empty.
  std::size_t filled = 0;
  std::size_t numbers = 0;
  // It starts with '#' or '%', as a comment does, but also a hashtag or "% fat".
  bool is_marked = false;

  // Empty past the end.
  const Cell& operator[](std::size_t at) const;
  bool is_content() const { return filled > 0 && !is_marked; }
  // Its first line, without the blanks at either end.
  std::string_view line() const;
  // For a marked line: "# text", unlike "#text".
  bool has_lone_mark() const;
};

Record take_record(FieldCursor& cursor);
bool starts_with_comment_mark(std::string_view text);

}  // namespace nearkin::io
