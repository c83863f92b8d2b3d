// A file's content in memory.
#pragma once

#include <cstddef>
#include <cstring>
#include <filesystem>
#include <functional>
#include <memory>
#include <stop_token>
#include <string_view>

#include "nearkin/array.hpp"

struct archive;

namespace nearkin::io {

struct Bytes {
  std::string_view view;
  std::shared_ptr<const void> owner;
  bool is_mapped = false;

  static Bytes own(Array<char> content);

  Bytes from(std::size_t offset) const { return {view.substr(offset), owner, is_mapped}; }

  // The number at `offset`, which the caller has checked against the size.
  template <class T>
  T load(std::size_t offset) const {
    T value;
    std::memcpy(&value, view.data() + offset, sizeof value);
    return value;
  }

  // Says that `part` will hardly be read again, so that a mapped file need not stay resident.
  void release(std::string_view part) const;
};

// Maps a regular file, and reads anything else to its end. "-" is standard input.
Bytes load_file(const std::filesystem::path& path, const std::stop_token& stop);

// Undoes gzip, bzip2, xz or zstd, and returns other bytes as they are.
Bytes decompress(Bytes bytes, const std::stop_token& stop);

using ArchiveReader = std::unique_ptr<archive, int (*)(archive*)>;

ArchiveReader make_archive_reader();
// Throws unless `status`, from libarchive, is success.
void check_archive(const ArchiveReader& reader, std::ptrdiff_t status);
// The entry whose header was just read. `expected_size` is only a hint.
Bytes read_entry(const ArchiveReader& reader, std::size_t expected_size,
                 const std::stop_token& stop);

}  // namespace nearkin::io
