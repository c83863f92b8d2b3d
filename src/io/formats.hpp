// Telling a file's format.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "nearkin/io.hpp"

namespace nearkin::io {

// In lower case, without the dot.
std::string extension_of(const std::filesystem::path& path);

// These return `Format::automatic` where they cannot tell.
Format format_of_extension(std::string_view extension);
// Looks past the extension of a compressed file. ".txt" could be anything.
Format format_of_name(const std::filesystem::path& path);
// Throws for formats that are known and not read.
Format format_of_signature(std::string_view bytes);

// One of the three text formats, or `automatic` where every pair could be a time of day.
Format format_of_text(std::string_view text);

bool is_text(Format format);
// For formats that start with a count, which can look like any signature.
bool lacks_signature(Format format);
// The type of the values in such a format.
Scalar stored_type(Format format);

}  // namespace nearkin::io
