// Files that people may expect nearkin to read, and what to tell them.
#pragma once

#include <string_view>

#include "nearkin/io.hpp"

namespace nearkin::io {

// Null for content that it does not know. It is asked only where no format's signature matches.
const char* advice_on_foreign(std::string_view content, const ReadOptions& options);

}  // namespace nearkin::io
