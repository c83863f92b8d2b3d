#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "command.hpp"
#include "io/text/lines.hpp"
#include "io/text/number.hpp"
#include "nearkin/error.hpp"

namespace nearkin::cli {
namespace {

[[noreturn]] void refuse(const std::string& name, const std::string& value, std::string_view kind) {
  throw UsageError(fmt::format("{} takes {}, not '{}'", name, kind, value));
}

std::size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char c : a) {
    std::size_t diagonal = row[0]++;
    for (std::size_t at = 1; at < row.size(); ++at) {
      const std::size_t changed = diagonal + (c == b[at - 1] ? 0 : 1);
      diagonal = std::exchange(row[at], std::min({changed, row[at] + 1, row[at - 1] + 1}));
    }
  }
  return row.back();
}

}  // namespace

void Arguments::set(const std::string& name, std::vector<std::string> values) {
  values_[name] = std::move(values);
}

std::optional<std::string> Arguments::text(const std::string& name) const {
  if (!has(name)) return std::nullopt;
  return values_.at(name).at(0);
}

std::vector<std::string> Arguments::list(const std::string& name) const {
  std::vector<std::string> items;
  if (!has(name)) return items;
  for (std::string_view rest : values_.at(name)) {
    while (!rest.empty()) {
      const std::string_view item = rest.substr(0, rest.find(','));
      items.emplace_back(io::trim(item));
      rest.remove_prefix(std::min(item.size() + 1, rest.size()));
    }
  }
  return items;
}

std::optional<std::int64_t> Arguments::integer(const std::string& name, std::int64_t least,
                                               std::int64_t most) const {
  const std::optional<std::string> word = text(name);
  if (!word) return std::nullopt;
  const std::optional<std::int64_t> value = io::to_integer(*word);
  if (!value || *value < least || *value > most) {
    refuse(name, *word,
           fmt::format("a whole number from {}{}", least,
                       most == INT64_MAX ? "" : fmt::format(" to {}", most)));
  }
  return value;
}

std::optional<double> Arguments::real(const std::string& name, std::size_t at) const {
  if (!has(name)) return std::nullopt;
  const std::string& word = values_.at(name).at(at);
  if (const std::optional<io::Number> number = io::to_number(word)) return number->value;
  const std::optional<double> infinite = io::to_non_finite(word);
  if (!infinite || std::isnan(*infinite)) refuse(name, word, "a number");
  return infinite;
}

std::optional<std::size_t> Arguments::bytes(const std::string& name) const {
  const std::optional<std::string> word = text(name);
  if (!word) return std::nullopt;
  const std::optional<std::size_t> size = io::parse_size(*word);
  if (!size) refuse(name, *word, "a size such as 2GiB or 500MB");
  return size;
}

std::string did_you_mean(const std::string& word, const std::vector<std::string>& names) {
  const std::string typed = io::lowercase(word);
  const auto distance = [&](const std::string& name) {
    return typed.size() > 2 && name.starts_with(typed) ? 1 : edit_distance(typed, name);
  };
  const auto best = std::ranges::min_element(names, {}, distance);
  if (best == names.end() || distance(*best) > std::min<std::size_t>(typed.size() / 2, 3))
    return {};
  return fmt::format("did you mean '{}'? Or ", *best);
}

}  // namespace nearkin::cli
