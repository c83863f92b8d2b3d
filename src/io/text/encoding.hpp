// From a file's bytes to the text that the parsers take.
#pragma once

#include <string>
#include <string_view>

#include "io/bytes.hpp"

namespace nearkin::io {

inline constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";

// Whether the content has a NUL near its start that no encoding explains.
bool is_binary(std::string_view content, const std::string& encoding);

// Converts to UTF-8 from the encoding that a byte-order mark declares, or else from `encoding` if
// that is not empty. Drops the mark, and turns a CR that ends a line alone into LF.
Bytes as_text(Bytes bytes, const std::string& encoding);

}  // namespace nearkin::io
