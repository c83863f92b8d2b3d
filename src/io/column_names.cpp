#include "io/column_names.hpp"

#include <algorithm>
#include <initializer_list>

#include "io/fault.hpp"
#include "io/text/lines.hpp"
#include "io/text/number.hpp"
#include "math/metrics.hpp"
#include "platform/option_names.hpp"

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
         (last.ends_with("id") && is_name_of_entity(last.substr(0, last.size() - 2)));
}

bool is_name_of_entity(std::string_view name) {
  return is_among(lowercase(name), {"row", "name", "user", "item", "customer", "product", "order",
                                    "object", "sample", "patient", "subject", "passenger", "movie",
                                    "gene", "cell", "doc", "record", "country", "city"});
}

void check_column_order(std::span<const std::string> names, Metric metric) {
  if (!has(description_of(metric), kSphere) || names.size() != 2) return;
  const auto has_word = [](const std::string& name, std::initializer_list<std::string_view> words) {
    const std::string own = fmt::format(" {} ", words_of(name));
    return std::ranges::any_of(words, [&](std::string_view word) {
      return own.find(fmt::format(" {} ", word)) != std::string::npos;
    });
  };
  if (!has_word(names[0], {"lon", "lng", "long", "longitude"}) ||
      !has_word(names[1], {"lat", "latitude"}))
    return;
  throw Error(fmt::format("{} takes the latitude first, but the columns are {} and {}; use {}",
                          name_of(metric), quote(names[0]), quote(names[1]),
                          option("use_columns", std::vector{names[1], names[0]})));
}

// A position wins over a name that is a number, as those of pandas are, unless that is in quotes.
std::size_t find_column(const std::string& word, std::span<const std::string> names,
                        std::size_t count) {
  if (word.size() > 2 && word.starts_with('"') && word.ends_with('"')) {
    const std::string name = word.substr(1, word.size() - 2);
    if (std::ranges::count(names, name) == 1) return std::ranges::find(names, name) - names.begin();
    if (to_integer(name)) return find_column(name, names, count);
  }
  const auto size = static_cast<std::int64_t>(count);
  const std::int64_t position = to_integer(word).value_or(size);
  if (position >= -size && position < size) return position < 0 ? position + size : position;
  const auto found = std::ranges::count(names, word);
  if (found == 1) return std::ranges::find(names, word) - names.begin();
  if (found > 1) fail("several columns are named {}; give a position, from 0", quote(word));
  constexpr std::size_t kMostShown = 8;
  std::string known = names.empty() ? "there is no header" : "the header has";
  for (std::size_t at = 0; at < std::min(names.size(), kMostShown); ++at) {
    known += (at == 0 ? " " : ", ") + quote(names[at]);
  }
  fail("there is no column {}: positions run from 0 to {}, and {}{}", quote(word), size - 1, known,
       names.size() > kMostShown ? ", ..." : "");
}

}  // namespace nearkin::io
