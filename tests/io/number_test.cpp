#include "io/text/number.hpp"

#include <fmt/format.h>
#include <gtest/gtest.h>

#include <cmath>
#include <cstdlib>
#include <random>

namespace nearkin::io {
namespace {

std::optional<double> value_of(std::string_view text, char decimal_mark = '.') {
  const std::optional<Number> number = to_number(text, decimal_mark);
  return number ? std::optional(number->value) : std::nullopt;
}

TEST(Number, AgreesWithStrtodOnDecimalsOfEveryLength) {
  std::mt19937_64 random(1);
  const auto digits = [&](std::uint64_t most) {
    std::string text(random() % most, '0');
    for (char& digit : text) digit = static_cast<char>('0' + random() % 10);
    return text;
  };
  for (int trial = 0; trial < 100'000; ++trial) {
    std::string text =
        fmt::format("{}{}.{}{}", trial % 3 == 0 ? "-" : "", digits(12), digits(22), random() % 10);
    if (trial % 5 == 0) text += fmt::format("e{}", static_cast<int>(random() % 620) - 330);
    const double wanted = std::strtod(text.c_str(), nullptr);
    ASSERT_EQ(value_of(text), wanted) << text;
    // With room after it, eight bytes are read at a time.
    const std::string line = text + " 12345678";
    const Number number = parse_number(line.data(), line.data() + line.size());
    ASSERT_EQ(number.value, wanted) << text;
    ASSERT_EQ(number.end, line.data() + text.size()) << text;
  }
}

TEST(Number, TakesTheSpellingsThatProgramsWrite) {
  for (const char* text : {"-12.5", "-1.25e1", "-1.25E+01", "-1.25D+01", "\u221212.5", "-012.50"}) {
    EXPECT_EQ(value_of(text), -12.5) << text;
  }
  EXPECT_EQ(value_of("+1"), 1);
  EXPECT_EQ(value_of("12."), 12);
  EXPECT_EQ(value_of(".5"), 0.5);
  EXPECT_EQ(value_of("1,5e1", ','), 15);
  EXPECT_EQ(value_of("9007199254740993.0"), 0x1p53);
  EXPECT_EQ(value_of("-09007199254740994"), -0x1p53 - 2);
  EXPECT_EQ(value_of("18446744073709551616"), 0x1p64);
  EXPECT_EQ(value_of("1e-999"), 0);
  EXPECT_TRUE(std::signbit(value_of("-0").value_or(1)));
}

TEST(Number, RefusesTheRest) {
  for (const char* text : {"", "-", ".", "+-1", "1e", "e5", "0x10", "1,5", "1.2.3", "1e999", "nan",
                           "inf", "3d1", "1_000", "9007199254740993", "18446744073709551617"}) {
    EXPECT_EQ(value_of(text), std::nullopt) << text;
  }
}

TEST(Number, ThousandsComeInGroupsOfThree) {
  for (const char* text :
       {"-1,234,567.5", "-1 234 567.5", "-1'234'567.5", "-1\u202f234\u202f567.5"}) {
    EXPECT_EQ(to_grouped_number(text, '.'), -1234567.5) << text;
  }
  EXPECT_EQ(to_grouped_number("1.064,5", ','), 1064.5);
  for (const char* text : {"1064", "0,123", "1,23", "1,2345", "1234,567", "1,234 567", "1,234,"}) {
    EXPECT_EQ(to_grouped_number(text, '.'), std::nullopt) << text;
  }
}

TEST(Number, TellsDressedUpNumbersFromText) {
  for (const char* text : {"$1,234.5", "(12)", "12-", "5%", "$3.50", "20 kg", "<0.5"}) {
    EXPECT_EQ(spelling_of(text), Spelling::decorated) << text;
  }
  for (const char* text :
       {"2024-01-31", "31.01.2024", "10.0.0.1", "12:30", "3rd", "12 High Road"}) {
    EXPECT_EQ(spelling_of(text), Spelling::word) << text;
  }
}

}  // namespace
}  // namespace nearkin::io
