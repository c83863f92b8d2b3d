// Whether a first row of numbers names the columns, as pandas' 0, 1, 2, years or wavelengths do.
#pragma once

#include <cstdint>
#include <span>

#include "io/delimited_layout.hpp"

namespace nearkin::io {

enum class FirstRow : std::uint8_t { data, likely_data, unclear, likely_header, header };

FirstRow judge_first_row(const Sample& sample, std::size_t first, std::span<const Role> roles);

}  // namespace nearkin::io
