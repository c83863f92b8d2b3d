// A cursor over lines of words.
#pragma once

#include <string_view>

#include "io/text/number.hpp"

namespace nearkin::io {

class Tokenizer {
 public:
  // A tab is a blank, unless it is `separator`.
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
  }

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

 protected:
  bool is_blank(char c) const { return c == ' ' || c == '\r' || (c == '\t' && separator_ != c); }
  bool ends_word(const char* at) const { return at == end_ || is_blank(*at) || *at == '\n'; }

  const char* at_;
  const char* end_;
  char separator_;
};

}  // namespace nearkin::io
