#include "io/shards.hpp"

#include <fnmatch.h>
#include <glob.h>

#include <algorithm>
#include <fstream>
#include <memory>

#include "io/links.hpp"
#include "io/source.hpp"

namespace nearkin::io {
namespace {

namespace fs = std::filesystem;

// Spark and Dask put files such as _SUCCESS, _metadata and .part-0.crc beside their shards.
bool is_hidden(const fs::path& path) { return path.filename().native().find_first_of("._") == 0; }

// Hive's shards have no extension.
bool is_parquet(const fs::path& path) {
  if (format_of_extension(extension_of(path)) == Format::parquet) return true;
  std::string start(4, '\0');
  if (fs::is_regular_file(path)) std::ifstream(path).read(start.data(), std::ssize(start));
  return start == "PAR1";
}

void add_folder(const fs::path& folder, std::vector<fs::path>& shards) {
  for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
    if (is_hidden(entry)) continue;
    if (entry.is_directory()) {
      add_folder(entry, shards);
    } else if (is_parquet(entry)) {
      shards.push_back(entry);
    }
  }
}

void add_matches(const std::string& pattern, std::vector<fs::path>& shards) {
  // To glob() it is the same as one star, which would silently leave shards out.
  if (pattern.find("**") != std::string::npos) {
    fail("a pattern cannot have **; name the folder, whose shards are found at every depth");
  }
  glob_t found{};
  const std::unique_ptr<glob_t, void (*)(glob_t*)> guard(&found, globfree);
  if (glob(pattern.c_str(), GLOB_NOSORT, nullptr, &found) != 0) {
    fail("no file has this name, or matches it as a pattern");
  }
  for (const fs::path match : std::span(found.gl_pathv, found.gl_pathc)) {
    if (is_hidden(match) && format_of_extension(extension_of(match)) != Format::parquet) continue;
    if (fs::is_directory(match)) {
      add_folder(match, shards);
    } else if (is_parquet(match)) {
      shards.push_back(match);
    } else {
      fail("a pattern is for Parquet shards, and {} is none", match.string());
    }
  }
}

}  // namespace

std::vector<fs::path> find_shards(const fs::path& path) {
  std::vector<fs::path> shards;
  std::error_code unknown;
  try {
    if (path != "-" && fs::is_directory(path, unknown)) {
      add_folder(path, shards);
    } else if (path.native().find_first_of("*?[") != std::string::npos &&
               !fs::exists(path, unknown)) {
      add_matches(path, shards);
    } else {
      return {};
    }
  } catch (const fs::filesystem_error& error) {
    fail("cannot read {}: {}", error.path1().string(), error.code().message());
  }
  if (shards.empty()) fail("there are no Parquet shards in it; for any other format, name a file");
  std::ranges::sort(shards, {}, &fs::path::native);
  return shards;
}

std::vector<fs::path> files_of(const fs::path& path) {
  std::vector<fs::path> shards;
  with_place(path, {}, [&] { shards = find_shards(path); });
  return shards.empty() ? std::vector{path} : shards;
}

bool would_join(const fs::path& file, const fs::path& path) {
  if (format_of_extension(extension_of(file)) != Format::parquet) return false;
  const fs::path source = resolved(path);
  for (fs::path place = resolved(file); place.has_relative_path(); place = place.parent_path()) {
    if (place == source || fnmatch(source.c_str(), place.c_str(), FNM_PATHNAME | FNM_PERIOD) == 0)
      return true;
    if (is_hidden(place)) break;
  }
  return false;
}

}  // namespace nearkin::io
