// The number parser of every text format. Results are correctly rounded.
#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <cstring>
#include <optional>
#include <string>
#include <string_view>

namespace nearkin::io {

static_assert(std::endian::native == std::endian::little);

struct Number {
  double value = 0;
  // Just past the number, or null if there is none.
  const char* end = nullptr;
  // Its decimal point or comma, if it has one.
  const char* mark = nullptr;
};

constexpr bool is_digit(char c) { return c >= '0' && c <= '9'; }

// Any 19 digits fit 64 bits.
inline constexpr std::ptrdiff_t kMostDigits = 19;

inline constexpr auto kPowersOfTen = [] {
  std::array<std::uint64_t, kMostDigits + 1> powers{1};
  for (std::size_t i = 1; i < powers.size(); ++i) powers[i] = powers[i - 1] * 10;
  return powers;
}();

// Appends the digits at `at` to `value`, modulo 2^64, and returns their end. Eight bytes are taken
// at once, so that a number's length costs no mispredicted branch.
inline const char* append_digits(const char* at, const char* end, std::uint64_t& value) {
  constexpr std::uint64_t kEach = 0x0101010101010101;
  while (end - at >= 8) {
    std::uint64_t word = 0;
    std::memcpy(&word, at, sizeof word);
    // Carries start only at a byte that is no digit, so the lowest flag is right.
    word -= '0' * kEach;
    const int count = std::countr_zero((word | (word + 0x76 * kEach)) & 0x80 * kEach) / 8;
    if (count == 0) return at;
    word <<= 64 - 8 * count;
    word = (word * 10 + (word >> 8)) & 0x00ff00ff00ff00ff;
    word = (word * 100 + (word >> 16)) & 0x0000ffff0000ffff;
    word = (word * 10000 + (word >> 32)) & 0xffffffff;
    value = value * kPowersOfTen[count] + word;
    at += count;
    if (count < 8) return at;
  }
  for (; at != end && is_digit(*at); ++at) value = value * 10 + (*at - '0');
  return at;
}

// A decimal mark is '.' or ',', or this for numbers that cannot have one.
inline constexpr char kNoMark = '0';
constexpr char other_mark(char mark) { return mark == '.' ? ',' : '.'; }

// Every spelling that `parse_number` takes, through fast_float.
Number parse_any_number(const char* begin, const char* end, char decimal_mark);

// The finite number at `begin`. It may have a sign (U+2212 too) and an exponent (Fortran's D too).
// An integer that float64 cannot hold is none. Short decimals, which most files consist of, take a
// path that is inlined into the parsers' loops.
inline Number parse_number(const char* const begin, const char* end, char decimal_mark = '.') {
  if (begin == end) return {};
  const bool negative = *begin == '-';
  const char* const first = begin + (negative ? 1 : 0);
  const char* at = first;
  std::uint64_t digits = 0;
  for (; at != end && is_digit(*at); ++at) digits = digits * 10 + (*at - '0');
  std::ptrdiff_t count = at - first;
  std::ptrdiff_t places = 0;
  const char* mark = nullptr;
  if (at != end && *at == decimal_mark) {
    mark = at;
    at = append_digits(at + 1, end, digits);
    places = at - mark - 1;
    count += places;
  }
  const bool goes_on = (at != end && *at >= 'D') || (mark != nullptr && places == 0);
  if (goes_on || count == 0 || count > kMostDigits || digits > std::uint64_t{1} << 53) {
    return parse_any_number(begin, end, decimal_mark);
  }
  // Both operands are exact, so the quotient is rounded once.
  const double value = static_cast<double>(digits) / static_cast<double>(kPowersOfTen[places]);
  return {negative ? -value : value, at, mark};
}

// What a whole field is. Those from `number` on were meant as numbers.
enum class Spelling : std::uint8_t {
  empty,
  // NA, null, ?, #DIV/0! and the like.
  missing,
  word,
  // With either decimal mark, and with or without thousands separators.
  number,
  // NaN, infinity, and what float64 cannot hold.
  unusable,
  // A number dressed for people: (12) or 5% or $3 or 20 kg.
  decorated,
};

Spelling spelling_of(std::string_view field);
std::optional<Number> to_number(std::string_view field, char decimal_mark = '.');
// Only for a number with thousands separators, such as 1,064.5 or 1 064.
std::optional<double> to_grouped_number(std::string_view field, char decimal_mark);
std::optional<std::int64_t> to_integer(std::string_view field);
// The value of "nan", "inf" or "infinity", in any case and with any sign.
std::optional<double> to_non_finite(std::string_view field);

// The value of a word that is no number to `parse_number`. Only arrays may hold NaN and infinity.
double non_finite_or_fail(std::string_view word, bool is_array);

// Why `field` is no number and what to do about it, such as "'NA' is a missing value; ...".
std::string explain_non_number(std::string_view field);

// The bytes in a size such as 2GiB or 500MB.
std::optional<std::size_t> parse_size(std::string_view text);

}  // namespace nearkin::io
