#pragma once

#include <filesystem>
#include <system_error>

namespace nearkin::io {

// The absolute path that a write to `path` reaches, even through a link to a file that does not
// exist yet.
inline std::filesystem::path behind_links(const std::filesystem::path& path) {
  constexpr int kMostHops = 40;  // Linux's own limit.
  std::error_code error;
  std::filesystem::path result = std::filesystem::absolute(path, error);
  for (int hops = 0; hops < kMostHops && std::filesystem::is_symlink(result, error); ++hops) {
    result = result.parent_path() / std::filesystem::read_symlink(result, error);
  }
  return result;
}

// The same, spelt so that two ways to one place are equal.
inline std::filesystem::path resolved(const std::filesystem::path& path) {
  std::error_code error;
  const std::filesystem::path result = behind_links(path);
  const std::filesystem::path canonical = std::filesystem::weakly_canonical(result, error);
  return error ? result : canonical;
}

}  // namespace nearkin::io
