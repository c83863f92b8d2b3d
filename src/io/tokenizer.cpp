#include "io/tokenizer.hpp"

#include "io/fault.hpp"
#include "io/text.hpp"

namespace nearkin::io {

std::string Field::unescaped() const {
  std::string result;
  for (std::size_t at = 0; at < text.size(); ++at) {
    result += text[at];
    if (is_quoted && text[at] == '"') ++at;
  }
  return result;
}

// A quote that does not close as a field does is plain text, like the token " of a vocabulary.
std::optional<Field> Tokenizer::take_quoted() {
  const char* const begin = at_ + 1;
  for (const char* at = begin; at != end_; ++at) {
    if (*at == '\n' && separator_ == ' ') break;
    if (*at != '"') continue;
    if (at + 1 != end_ && at[1] == '"') {
      ++at;
      continue;
    }
    if (!end_field(at + 1)) break;
    return Field{trim({begin, at}), true};
  }
  return std::nullopt;
}

Field Tokenizer::field() {
  if (at('"')) {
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

double non_finite_or_fail(std::string_view word, bool is_array) {
  const std::optional<double> value = to_non_finite(word);
  if (!is_array || !value) fail_at(word.data(), "{}", explain_non_number(word));
  return *value;
}

}  // namespace nearkin::io
