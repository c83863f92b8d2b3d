#include "io/text/number.hpp"

#include <fast_float/fast_float.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <initializer_list>

#include "io/fault.hpp"
#include "io/text/lines.hpp"

namespace nearkin::io {
namespace {

using Words = std::initializer_list<std::string_view>;

constexpr std::string_view kMinusSign = "\u2212";

bool take_prefix(std::string_view& text, Words prefixes) {
  for (const std::string_view prefix : prefixes) {
    if (!text.starts_with(prefix)) continue;
    text.remove_prefix(prefix.size());
    return true;
  }
  return false;
}

std::size_t take_digits(std::string_view& text) {
  const std::size_t count = std::ranges::find_if_not(text, is_digit) - text.begin();
  text.remove_prefix(count);
  return count;
}

// Returns whether it was a minus.
bool take_sign(std::string_view& text) {
  return !take_prefix(text, {"+"}) && take_prefix(text, {"-", kMinusSign});
}

// NaN for an integer that float64 cannot hold, and infinity where any other number overflows.
Number scan(std::string_view text, char decimal_mark) {
  const bool negative = take_sign(text);
  std::string_view rest = text;
  const std::size_t digits = take_digits(rest);
  // A comma with no digit after it is punctuation.
  const bool has_mark = rest.starts_with(decimal_mark) &&
                        (decimal_mark == '.' || (rest.size() > 1 && is_digit(rest[1])));
  if (digits == 0 && !has_mark) return {};
  if (!has_mark && rest.starts_with(decimal_mark)) text = text.substr(0, digits);
  const fast_float::parse_options options(fast_float::chars_format::general, decimal_mark);
  double value = 0;
  const auto [end, error] =
      fast_float::from_chars_advanced(text.begin(), text.end(), value, options);
  if (error == std::errc::invalid_argument) return {};
  Number number{value, end, has_mark ? rest.data() : nullptr};
  // Without a sign, "3d1" is more likely a name than Fortran.
  if (rest = {end, text.end()}; !rest.empty() && rest[0] >= 'D' &&
                                take_prefix(rest, {"D+", "D-", "d+", "d-"}) &&
                                take_digits(rest) > 0) {
    std::string standard(text.begin(), rest.data());
    standard[end - text.begin()] = 'e';
    const char* const last = standard.data() + standard.size();
    if (fast_float::from_chars_advanced(standard.data(), last, number.value, options).ptr == last) {
      number.end = rest.data();
    }
  } else if (value >= 0x1p53 && end == text.begin() + digits) {
    const std::string_view written(text.begin() + text.find_first_not_of('0'), end);
    if (fmt::format("{:.0f}", value) != written) number.value = NAN;
  }
  if (negative) number.value = -number.value;
  return number;
}

// Spreadsheets translate their errors, as #VALUE! to #WERT! and #N/A to #NV, and show ### for a
// number that is wider than its column.
bool is_spreadsheet_error(std::string_view field) {
  if (field.size() < 3 || field[0] != '#') return false;
  if (field.find_first_not_of('#') == std::string_view::npos) return true;
  if (std::ranges::any_of(field, [](char c) { return c == ' ' || (c >= 'a' && c <= 'z'); })) {
    return false;
  }
  return field.ends_with('!') || field.ends_with('?') || field == "#NV" ||
         (field.size() <= 6 && field.find('/') != std::string_view::npos);
}

bool is_missing(std::string_view field) {
  constexpr std::array kWords{"na", "n/a", "<na>", "null", "none", "missing",
                              "?",  "-",   "--",   ".",    "\\n",  "#n/a"};
  return is_spreadsheet_error(field) ||
         (field.size() <= 7 && std::ranges::find(kWords, lowercase(field)) != kWords.end());
}

// As East Asian keyboards type them, from U+FF10.
bool starts_with_wide_digit(std::string_view text) { return text >= "\uff10" && text < "\uff1a"; }

bool is_number(std::string_view text) {
  return std::ranges::any_of(std::string_view(".,"), [&](char mark) {
    return to_number(text, mark) || to_grouped_number(text, mark);
  });
}

bool is_decorated(std::string_view text) {
  const Words symbols{"$", "\u20ac", "\u00a3", "\u00a5"};
  while (take_prefix(text, {"(", "[", "{", "'", "-", "+", "\u2013", kMinusSign, " ", "<", ">"}) ||
         take_prefix(text, symbols)) {
  }
  if (starts_with_wide_digit(text)) return true;
  // The ends of a list, as Python and MATLAB write it.
  text = text.substr(0, text.find_last_not_of(")]};") + 1);
  const std::size_t length = std::min(text.find_first_not_of("0123456789.,"), text.size());
  if (to_number(text)) return true;
  if (!is_number(text.substr(0, length))) return false;
  text.remove_prefix(length);
  // A unit is short and stands apart, unlike the letters of "3rd" or "10X".
  if (take_prefix(text, {" ", "\u00a0"}) && text.size() <= 4) {
    return std::ranges::none_of(text, is_digit);
  }
  while (take_prefix(text, {")", "'", "-", "%", "\u00b0"}) || take_prefix(text, symbols)) {
  }
  return text.empty();
}

}  // namespace

Number parse_any_number(const char* begin, const char* end, char decimal_mark) {
  const Number number = scan({begin, end}, decimal_mark);
  return std::isfinite(number.value) ? number : Number{};
}

Spelling spelling_of(std::string_view field) {
  if (field.empty()) return Spelling::empty;
  if (is_number(field)) return Spelling::number;
  if (scan(field, '.').end == field.end() || to_non_finite(field)) return Spelling::unusable;
  if (is_missing(field)) return Spelling::missing;
  return is_decorated(field) ? Spelling::decorated : Spelling::word;
}

std::optional<Number> to_number(std::string_view field, char decimal_mark) {
  const Number number = parse_number(field.begin(), field.end(), decimal_mark);
  if (field.empty() || number.end != field.end()) return std::nullopt;
  return number;
}

std::optional<double> to_grouped_number(std::string_view field, char decimal_mark) {
  const bool negative = take_sign(field);
  const auto digits = [&] {
    const char* const begin = field.data();
    return std::string_view(begin, take_digits(field));
  };
  std::string plain(digits());
  if (plain.empty() || plain.size() > 3 || plain[0] == '0') return std::nullopt;
  const Words separators{
      decimal_mark == '.' ? "," : ".", " ", "'", "\u00a0", "\u202f", "\u2009", "\u2019"};
  const auto* const separator = std::ranges::find_if(
      separators, [&](std::string_view one) { return field.starts_with(one); });
  if (separator == separators.end()) return std::nullopt;
  while (take_prefix(field, {*separator})) {
    const std::string_view group = digits();
    if (group.size() != 3) return std::nullopt;
    plain += group;
  }
  const std::optional<Number> number = to_number(plain.append(field), decimal_mark);
  if (!number) return std::nullopt;
  return negative ? -number->value : number->value;
}

std::optional<std::int64_t> to_integer(std::string_view field) {
  if (field.size() > 1 && field[0] == '+' && is_digit(field[1])) field.remove_prefix(1);
  std::int64_t value = 0;
  const auto [end, error] = std::from_chars(field.begin(), field.end(), value);
  if (error != std::errc{} || end != field.end()) return std::nullopt;
  return value;
}

std::optional<double> to_non_finite(std::string_view field) {
  const bool negative = take_sign(field);
  if (field.size() != 3 && field.size() != 8) return std::nullopt;
  const std::string word = lowercase(field);
  if (word == "nan") return std::nan("");
  if (word == "inf" || word == "infinity") return negative ? -HUGE_VAL : HUGE_VAL;
  return std::nullopt;
}

double non_finite_or_fail(std::string_view word, bool is_array) {
  const std::optional<double> value = to_non_finite(word);
  if (!is_array || !value) fail_at(word.data(), "{}", explain_non_number(word));
  return *value;
}

std::string explain_non_number(std::string_view field) {
  const std::string shown = quote(field);
  const Spelling spelling = spelling_of(field);
  if (spelling == Spelling::empty) return "a value is missing; fill it in or remove the row";
  if (spelling == Spelling::missing || std::isnan(to_non_finite(field).value_or(0))) {
    return shown + " is a missing value; fill it in or remove the row";
  }
  if (spelling == Spelling::unusable && std::isnan(scan(field, '.').value)) {
    return fmt::format("the integer {} has no exact float64 value; add .0 to have it rounded",
                       shown);
  }
  if (spelling == Spelling::unusable) {
    return shown + " is not a finite float64 number; replace it or remove the row";
  }
  if (spelling == Spelling::number) {
    return shown +
           " has a decimal comma or a thousands separator; write plain numbers with a decimal "
           "point";
  }
  if (spelling == Spelling::word) return shown + " is not a number";
  return shown +
         " is not a plain number; write it in ASCII digits, with its sign in front and without "
         "brackets, symbols or units";
}

std::optional<std::size_t> parse_size(std::string_view text) {
  const char* const end = text.data() + text.size();
  const Number number = parse_number(text.data(), end);
  const std::string unit = number.end != nullptr ? lowercase(trim({number.end, end})) : "";
  double size = unit.empty() || unit == "b" ? number.value : 0;
  const std::size_t prefix = unit.empty() ? std::string::npos : std::string("kmgt").find(unit[0]);
  if (prefix != std::string::npos) {
    const std::string rest = unit.substr(1);
    const auto power = static_cast<double>(prefix + 1);
    if (rest == "b") size = number.value * std::pow(1000, power);
    if (rest.empty() || rest == "i" || rest == "ib") size = number.value * std::pow(1024, power);
  }
  if (size < 1 || size >= 0x1p63) return std::nullopt;
  return static_cast<std::size_t>(size);
}

}  // namespace nearkin::io
