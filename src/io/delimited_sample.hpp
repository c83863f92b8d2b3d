// The first lines of delimited text, split into fields, for guessing its layout.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "io/tokenizer.hpp"

namespace nearkin::io {

struct Cell : Field {
  Spelling spelling = Spelling::empty;

  // Anything that was meant as a number, usable or not.
  bool is_numeric() const {
    return spelling == Spelling::number || spelling == Spelling::infinite ||
           spelling == Spelling::decorated;
  }
};

struct Record {
  const char* begin = nullptr;
  const char* end = nullptr;
  std::vector<Cell> cells;
  // The cells up to the last that is not empty. None on a blank line.
  std::size_t filled = 0;
  std::size_t numbers = 0;
  // It starts with '#' or '%', which may yet be part of a row's name.
  bool is_marked = false;

  // Empty past the end.
  const Cell& operator[](std::size_t at) const;
  // Its first line, without the blanks at either end.
  std::string_view line() const;
  // For a marked line: "# text", unlike "#text".
  bool has_lone_mark() const;
};

// Reads a line, or more where a quoted field spans several.
Record take_record(Tokenizer& line, bool decimal_comma);

// Whether a line that starts with `text` may be a comment.
bool starts_with_comment_mark(std::string_view text);

struct Sample {
  char separator = ' ';
  std::vector<Record> records;
  // The most common number of fields on a line with numbers, or 0 if there is no such line.
  std::size_t width = 0;

  bool is_typical(const Record& record) const {
    return !record.is_marked && record.numbers > 0 && record.cells.size() == width;
  }
};

// Splits at the separator that makes the most of the text into numbers, or that Excel's `sep=`
// line names.
Sample take_sample(std::string_view text, std::optional<char> decimal);

}  // namespace nearkin::io
