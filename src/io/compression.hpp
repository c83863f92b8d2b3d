// gzip, bzip2, xz and zstd.
#pragma once

#include <stop_token>
#include <string_view>

#include "io/bytes.hpp"

namespace nearkin::io {

bool is_compressed(std::string_view content);

// Returns bytes that are not compressed as they are.
Bytes decompress(Bytes bytes, const std::stop_token& stop);

}  // namespace nearkin::io
