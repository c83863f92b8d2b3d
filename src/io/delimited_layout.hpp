// Where the data of a delimited file starts, and what each of its columns is.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "io/delimited_sample.hpp"
#include "io/readers.hpp"

namespace nearkin::io {

enum class Role : std::uint8_t {
  feature,
  // These two are guesses from the first lines, which every later line must bear out.
  text,
  empty,
  // R's or pandas' row names.
  row_names,
  skipped,
  id,
};

// What a line that starts with '#' or '%' is.
enum class Marked : std::uint8_t {
  comment,
  // A comment in the shape of a row.
  doubtful,
  // Its name starts so, as a hashtag or "% fat" does, or its first value is a spreadsheet's ###.
  row,
};

struct Layout {
  char separator = ' ';
  // The lines between the header, or else the start of the file, and the body.
  std::string_view lead;
  // From the first row of data to the end of the file.
  std::string_view body;
  std::vector<Role> roles;
  // Whatever its role. Such a column may hold names that start like a comment.
  bool starts_with_text = false;
  // One for each column, or none.
  std::vector<std::string> names;
  // Names in a comment serve to pick columns, but may be just a comment.
  bool names_are_certain = false;
  // From the `rows columns` line that word2vec puts on top.
  std::optional<std::int64_t> promised_rows;
  std::vector<std::string> notes;

  bool has_name(std::size_t column) const {
    return column < names.size() && !names[column].empty();
  }
  Marked judge_marked(const Record& record) const;
  // Such as "column 2 ('age')".
  std::string describe(std::size_t column) const;
};

// The body is empty if the file has no rows.
Layout find_layout(std::string_view text, const Request& request);

}  // namespace nearkin::io
