// A first or last row is a total if it is the sum of the others, to the digits printed. With a name
// that says so it is left out. Either sign without the other is a question, unless it is chance.

#include <array>
#include <cmath>

#include "io/text/delimited/layout.hpp"

namespace nearkin::io {
namespace {

constexpr std::array<std::string_view, 20> kWordsForTotal{
    "total",     "totals", "sum",   "all",  "overall", "summe",  "gesamt",
    "insgesamt", "somme",  "suma",  "soma", "totale",  "totaal", "summa",
    "razem",     "Итого",  "Всего", "合计", "合計",    "합계"};

// The value of the last digit of `text`, such as 0.01 for 2.50 and 100 for 1.2e3.
double last_digit_of(std::string_view text, char mark) {
  const std::size_t end = std::min(text.find_first_of("eEdD"), text.size());
  const std::size_t places = end - std::min(text.find(mark), end - 1) - 1;
  const auto exponent = to_integer(text.substr(std::min(end + 1, text.size()))).value_or(0);
  return std::pow(10.0, static_cast<double>(exponent) - static_cast<double>(places));
}

// Without the zeros at either end.
std::size_t significant_digits(std::string_view text) {
  text = text.substr(0, text.find_first_of("eEdD"));
  text = text.substr(0, text.find_last_of("123456789") + 1);
  text.remove_prefix(std::min(text.find_first_of("123456789"), text.size()));
  return std::ranges::count_if(text, is_digit);
}

double value_at(const DenseView& matrix, std::int64_t row, std::int64_t column) {
  const std::int64_t at = row * matrix.columns + column;
  return matrix.values.type == Scalar::int64
             ? static_cast<double>(static_cast<const std::int64_t*>(matrix.values.data)[at])
             : static_cast<const double*>(matrix.values.data)[at];
}

}  // namespace

bool is_named_as_total(const Record& record) {
  return std::ranges::any_of(record.cells, [](const Cell& cell) {
    if (!cell.is_word()) return false;
    std::string name = lowercase(cell.text);
    std::ranges::replace_if(
        name, [](char c) { return static_cast<unsigned char>(c) < 128 && (c < 'a' || c > 'z'); },
        ' ');
    for (Tokenizer words(name); words.skip_blanks();) {
      if (std::ranges::find(kWordsForTotal, words.word()) != kWordsForTotal.end()) return true;
    }
    return false;
  });
}

bool is_total(const Layout& layout, const Record& record, const DenseView& matrix, std::int64_t row,
              char mark) {
  const std::optional<Totals> wanted = layout.request.options.totals;
  const bool is_named = is_named_as_total(record);
  const auto others = static_cast<double>(matrix.rows - 1);
  // Small tables such as 1, 2, 3 add up by chance, and an array has no totals but named ones.
  if (wanted == Totals::keep || (!wanted && !is_named && (others < 3 || layout.request.is_array))) {
    return false;
  }
  bool is_sum = true;
  // Some column adds up if its parts were rounded too, while others may hold means.
  bool is_near = false;
  std::size_t matching_digits = 0;
  for (std::int64_t column = 0; column < matrix.columns && (is_sum || is_named); ++column) {
    double sum = 0;
    double size = 0;
    std::int64_t terms = 0;
    for (std::int64_t at = 0; at < matrix.rows; ++at) {
      const double value = at == row ? 0 : value_at(matrix, at, column);
      sum += value;
      size += std::abs(value);
      terms += value != 0 ? 1 : 0;
    }
    const std::string_view text = record[layout.features[column]].text;
    const double total = value_at(matrix, row, column);
    const double half_digit = last_digit_of(text, mark) / 2;
    // The second term is for the rounding of both sums, ours and the writer's, in float64.
    const double gap = std::abs(sum - total) - others * size * 0x1p-52;
    is_sum &= gap <= half_digit;
    if (terms < 2 || total == 0) continue;
    is_near |= gap <= std::min(others * half_digit, std::abs(total) / 100);
    matching_digits += significant_digits(text);
  }
  if (wanted || (is_sum && is_named)) return is_sum || (is_named && is_near);
  if (is_named ? !is_near : !is_sum || matching_digits < 3) return false;
  fail_at(record.begin, "{} {}; leave it out with {}, or keep it with {}", quote(record.line()),
          is_sum ? "is the sum of the other rows"
                 : "is named as a total, but only in part the sum of the other rows",
          option("totals", "skip"), option("totals", "keep"));
}

}  // namespace nearkin::io
