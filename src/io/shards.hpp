// A folder or a pattern that stands for several Parquet files.
#pragma once

#include <filesystem>
#include <vector>

namespace nearkin::io {

// The shards in order of name, or none if `path` is neither a folder nor a pattern.
std::vector<std::filesystem::path> find_shards(const std::filesystem::path& path);

// The files that reading `path` would open: its shards, or else itself.
std::vector<std::filesystem::path> files_of(const std::filesystem::path& path);

// Whether a new file would be among the shards when `path` is next read.
bool would_join(const std::filesystem::path& file, const std::filesystem::path& path);

}  // namespace nearkin::io
