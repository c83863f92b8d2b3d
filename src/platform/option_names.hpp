// How a message names an option, so that its reader can type what it says.
//
//   option("skip_rows")          --skip-rows        skip_rows
//   option("decimal", "comma")   --decimal comma    decimal='comma'
//   option("header", true)       --header yes       header=True
//   option("skip_rows", list)    --skip-rows=0,1    skip_rows=[0, 1]
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

namespace nearkin {

enum class OptionStyle : std::uint8_t { flags, keywords };

// For the whole process. It is `flags` until the Python module is loaded.
void set_option_style(OptionStyle style);

// The items of a list are names or whole numbers.
using OptionValue = std::variant<bool, std::int64_t, std::string, std::vector<std::string>>;

// `keyword` is the option's name in Python and in the C++ structs.
std::string option(std::string_view keyword);
std::string option(std::string_view keyword, const OptionValue& value);

}  // namespace nearkin
