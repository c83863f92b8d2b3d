// The tokenizer of every text format: a cursor over lines of fields.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "io/number.hpp"

namespace nearkin::io {

struct Field {
  // Without its quotes and outer blanks. Quotes inside are still doubled.
  std::string_view text;
  bool is_quoted = false;

  std::string unescaped() const;
};

class Tokenizer {
 public:
  // The separator ' ' stands for any run of spaces and tabs.
  explicit Tokenizer(std::string_view text, char separator = ' ')
      : at_(text.data()), end_(text.data() + text.size()), separator_(separator) {}

  char separator() const { return separator_; }
  const char* position() const { return at_; }
  std::string_view rest() const { return {at_, end_}; }
  bool at_end() const { return at_ == end_; }
  bool at(char c) const { return at_ != end_ && *at_ == c; }

  // Skips blanks, and says whether the line goes on after them.
  bool skip_blanks() {
    while (at_ != end_ && is_blank(*at_)) ++at_;
    return at_ != end_ && *at_ != '\n';
  }

  void next_line() {
    while (at_ != end_ && *at_++ != '\n') {
    }
    fields_ = 0;
    line_is_done_ = false;
  }

  // Words: for formats without quotes.

  std::string_view word() {
    skip_blanks();
    const char* const begin = at_;
    while (!ends_word(at_)) ++at_;
    return {begin, at_};
  }

  // Takes the digits here if `after` follows them, and that too. ' ' is any end of a word.
  bool take_index(std::int64_t& index, char after) {
    std::uint64_t value = 0;
    const char* const end = append_digits(at_, end_, value);
    const bool ends = after == ' ' ? ends_word(end) : end != end_ && *end == after;
    if (!ends || end == at_ || end - at_ > kMostDigits || value >= INT64_MAX) return false;
    index = static_cast<std::int64_t>(value);
    at_ = after == ' ' ? end : end + 1;
    return true;
  }

  // Takes the rest of the word if it is a finite number. A comment may touch it.
  bool take_value(double& value) {
    const Number number = parse_number(at_, end_);
    if (number.end == nullptr || !(ends_word(number.end) || *number.end == '#')) return false;
    value = number.value;
    at_ = number.end;
    return true;
  }

  // Fields: for delimited text, where a quoted one may hold separators and line ends.

  bool has_field() {
    const bool goes_on = skip_blanks();
    if (separator_ != ' ') return !line_is_done_;
    return goes_on && !(fields_ > 0 && *at_ == '#' && ends_word(at_ + 1));
  }

  Field field();

  // Takes the field if it is a bare finite number.
  std::optional<Number> take_number_field(bool decimal_comma) {
    const Number number = parse_number(at_, end_, decimal_comma);
    if (number.end == nullptr || !end_field(number.end)) return std::nullopt;
    return number;
  }

 private:
  bool is_blank(char c) const { return c == ' ' || c == '\r' || (c == '\t' && separator_ != c); }
  bool ends_word(const char* at) const { return at == end_ || is_blank(*at) || *at == '\n'; }

  // If a field can end at `at`, moves past its separator.
  bool end_field(const char* at) {
    if (separator_ == ' ') {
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
    ++fields_;
    return true;
  }

  std::optional<Field> take_quoted();

  const char* at_;
  const char* end_;
  char separator_;
  std::int64_t fields_ = 0;
  bool line_is_done_ = false;
};

// The value of a word that `take_value` refused. Only arrays may hold NaN and infinity.
double non_finite_or_fail(std::string_view word, bool is_array);

}  // namespace nearkin::io
