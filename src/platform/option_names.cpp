#include "platform/option_names.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <atomic>

namespace nearkin {
namespace {

std::atomic<OptionStyle> current_style = OptionStyle::flags;

bool is_made_of(std::string_view text, std::string_view characters) {
  return !text.empty() && text.find_first_not_of(characters) == std::string_view::npos;
}

std::string in_quotes(std::string_view text) {
  if (text == "\t") return R"('\t')";
  return text.find('\'') == std::string_view::npos ? fmt::format("'{}'", text)
                                                   : fmt::format("\"{}\"", text);
}

std::string shell_word(std::string_view text) {
  const bool is_plain =
      is_made_of(text, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-.,");
  return is_plain ? std::string(text) : in_quotes(text);
}

std::string flag_value(const OptionValue& value) {
  if (const auto* truth = std::get_if<bool>(&value)) return *truth ? " yes" : " no";
  if (const auto* number = std::get_if<std::int64_t>(&value)) return fmt::format(" {}", *number);
  if (const auto* text = std::get_if<std::string>(&value))
    return fmt::format(" {}", shell_word(*text));
  const auto& items = std::get<std::vector<std::string>>(value);
  return fmt::format("={}", shell_word(fmt::format("{}", fmt::join(items, ","))));
}

std::string keyword_value(const OptionValue& value) {
  if (const auto* truth = std::get_if<bool>(&value)) return *truth ? "=True" : "=False";
  if (const auto* number = std::get_if<std::int64_t>(&value)) return fmt::format("={}", *number);
  if (const auto* text = std::get_if<std::string>(&value))
    return fmt::format("={}", in_quotes(*text));
  std::vector<std::string> items = std::get<std::vector<std::string>>(value);
  for (std::string& item : items) {
    if (!is_made_of(item, "-0123456789")) item = in_quotes(item);
  }
  return fmt::format("=[{}]", fmt::join(items, ", "));
}

}  // namespace

void set_option_style(OptionStyle style) { current_style = style; }

std::string option(std::string_view keyword) {
  std::string name(keyword);
  if (current_style == OptionStyle::keywords) return name;
  std::ranges::replace(name, '_', '-');
  return (name.size() == 1 ? "-" : "--") + name;
}

std::string option(std::string_view keyword, const OptionValue& value) {
  return option(keyword) +
         (current_style == OptionStyle::flags ? flag_value(value) : keyword_value(value));
}

}  // namespace nearkin
