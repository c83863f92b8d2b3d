#include "io/number.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <initializer_list>

#include "io/text.hpp"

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

// For a number that float64 cannot hold: whether it is too small, and not too large.
bool is_tiny(std::string_view digits, std::string_view exponent) {
  const auto point = static_cast<double>(std::min(digits.find_first_of(".,"), digits.size()));
  const auto leading = static_cast<double>(digits.find_first_of("123456789"));
  const bool negative = take_sign(exponent);
  double power = 0;
  for (const char digit : exponent) power = power * 10 + (digit - '0');
  return point - leading + (negative ? -power : power) < 0;
}

// Infinity where the number overflows.
Number scan(std::string_view text, bool decimal_comma) {
  const bool negative = take_sign(text);
  const char* const first = text.data();
  const char* mark = nullptr;
  std::size_t count = take_digits(text);
  if (text.starts_with('.') ||
      (decimal_comma && text.size() > 1 && text[0] == ',' && is_digit(text[1]))) {
    mark = text.data();
    text.remove_prefix(1);
    count += take_digits(text);
  }
  if (count == 0) return {};
  const std::string_view digits(first, text.data());
  std::string_view exponent;
  bool is_standard = mark == nullptr || *mark == '.';
  if (std::string_view rest = text; take_prefix(rest, {"e", "E", "d", "D"})) {
    const char* const start = rest.data();
    const bool is_fortran = text[0] == 'd' || text[0] == 'D';
    // Without a sign, "3d1" is more likely a name.
    if ((take_prefix(rest, {"+", "-"}) || !is_fortran) && take_digits(rest) > 0) {
      is_standard = is_standard && !is_fortran;
      exponent = {start, rest.data()};
      text = rest;
    }
  }
  std::string respelled;
  std::string_view standard(first, text.data());
  if (!is_standard) {
    respelled = standard;
    if (mark != nullptr) respelled[mark - first] = '.';
    if (!exponent.empty()) respelled[digits.size()] = 'e';
    standard = respelled;
  }
  double value = 0;
  if (std::from_chars(standard.begin(), standard.end(), value).ec != std::errc{}) {
    value = is_tiny(digits, exponent) ? 0 : HUGE_VAL;
  }
  return {negative ? -value : value, text.data(), mark};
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
  constexpr std::array kWords{"na",      "n/a", "nan", "-nan", "+nan", "<na>", "null", "none",
                              "missing", "?",   "-",   "--",   ".",    "\\n",  "#n/a"};
  return is_spreadsheet_error(field) ||
         (field.size() <= 7 && std::ranges::find(kWords, lowercase(field)) != kWords.end());
}

// As East Asian keyboards type them, from U+FF10.
bool starts_with_wide_digit(std::string_view text) { return text >= "\uff10" && text < "\uff1a"; }

bool is_decorated(std::string_view text) {
  const Words symbols{"$", "\u20ac", "\u00a3", "\u00a5"};
  while (take_prefix(text, {"(", "[", "{", "'", "-", "+", "\u2013", kMinusSign, " ", "<", ">"}) ||
         take_prefix(text, symbols)) {
  }
  if (starts_with_wide_digit(text)) return true;
  // The ends of a list, as Python and MATLAB write it.
  text = text.substr(0, text.find_last_not_of(")]};") + 1);
  if (to_number(text)) return true;
  const std::size_t leading = take_digits(text);
  if (leading == 0) return false;
  for (std::string_view rest = text;
       leading <= 3 && take_prefix(rest, {",", ".", " ", "'", "_", "\u00a0", "\u202f"}) &&
       take_digits(rest) == 3;) {
    text = rest;
  }
  if (take_prefix(text, {".", ","})) take_digits(text);
  // A unit is short and stands apart, unlike the letters of "3rd" or "10X".
  if (take_prefix(text, {" ", "\u00a0"}) && text.size() <= 4) {
    return std::ranges::none_of(text, is_digit);
  }
  while (take_prefix(text, {")", "'", "-", "%", "\u00b0"}) || take_prefix(text, symbols)) {
  }
  return text.empty();
}

}  // namespace

Number parse_any_number(const char* at, const char* end, bool decimal_comma) {
  const Number number = scan({at, end}, decimal_comma);
  return std::isfinite(number.value) ? number : Number{};
}

Spelling spelling_of(std::string_view field, bool decimal_comma) {
  if (field.empty()) return Spelling::empty;
  if (const Number number = scan(field, decimal_comma); number.end == field.end()) {
    return std::isfinite(number.value) ? Spelling::number : Spelling::infinite;
  }
  if (is_missing(field)) return Spelling::missing;
  if (to_non_finite(field)) return Spelling::infinite;
  return is_decorated(field) ? Spelling::decorated : Spelling::word;
}

std::optional<Number> to_number(std::string_view field, bool decimal_comma) {
  const Number number = parse_number(field.begin(), field.end(), decimal_comma);
  if (field.empty() || number.end != field.end()) return std::nullopt;
  return number;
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

std::string explain_non_number(std::string_view field) {
  const std::string shown = quote(field);
  switch (spelling_of(field, false)) {
    case Spelling::empty:
      return "a value is missing; fill it in or remove the row";
    case Spelling::missing:
      return fmt::format("{} is a missing value; fill it in or remove the row", shown);
    case Spelling::infinite:
      return fmt::format("{} is not a finite float64 number; replace it or remove the row", shown);
    case Spelling::decorated:
      if (to_number(field, true)) {
        return fmt::format(
            "{} has a decimal comma or a thousands separator; write plain numbers "
            "with a decimal point",
            shown);
      }
      return fmt::format(
          "{} is not a plain number; write it in ASCII digits, with its sign in front and "
          "without thousands separators, brackets, symbols or units",
          shown);
    default:
      return fmt::format("{} is not a number", shown);
  }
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
