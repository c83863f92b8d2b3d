#include "io/column_names.hpp"

#include <algorithm>
#include <initializer_list>
#include <string>

namespace nearkin::io {
namespace {

bool is_lower(char c) { return c >= 'a' && c <= 'z'; }
bool is_upper(char c) { return c >= 'A' && c <= 'Z'; }

// In lower case, with one space between words: "PassengerId" and "passenger_id" are "passenger id".
std::string words_of(std::string_view name) {
  std::string words;
  bool ends_word = false;
  char before = 0;
  for (const char c : name) {
    const bool is_in_word =
        is_lower(c) || is_upper(c) || (c >= '0' && c <= '9') || static_cast<unsigned char>(c) > 127;
    ends_word |= !is_in_word || (is_upper(c) && is_lower(before));
    before = c;
    if (!is_in_word) continue;
    if (ends_word && !words.empty()) words += ' ';
    ends_word = false;
    words += is_upper(c) ? static_cast<char>(c - 'A' + 'a') : c;
  }
  return words;
}

bool is_among(std::string_view word, std::initializer_list<std::string_view> words) {
  return std::ranges::find(words, word) != words.end();
}

}  // namespace

bool is_named_like_id(std::string_view name) {
  // These are what readr and pandas call row numbers that were saved without a name.
  if (name == "...1" || name.starts_with("Unnamed: 0") || name.starts_with("__index_level_")) {
    return true;
  }
  const std::string all = words_of(name);
  const std::string_view words = all;
  const std::string_view last = words.substr(words.rfind(' ') + 1);
  // "index" and "class" count only alone, since a heat index or a size class is a feature. An
  // ending "id" counts only after a known word, since "acid" and "humid" have it too.
  return is_among(words, {"index", "idx", "class", "target", "date", "timestamp", "rownames",
                          "row names", "row number"}) ||
         words.starts_with("id ") || is_among(last, {"id", "ids", "uid", "label", "labels"}) ||
         (last.ends_with("id") &&
          is_among(last.substr(0, last.size() - 2),
                   {"row", "user", "item", "customer", "product", "order", "object", "sample",
                    "patient", "subject", "passenger", "movie", "gene", "cell", "doc", "record"}));
}

}  // namespace nearkin::io
