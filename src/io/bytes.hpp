// A file's content in memory.
#pragma once

#include <cstddef>
#include <cstring>
#include <filesystem>
#include <functional>
#include <memory>
#include <span>
#include <stop_token>
#include <string_view>

#include "nearkin/array.hpp"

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

// Collects what `fill` puts into the room that it is given, until it puts nothing there.
// `expected_size` is only a hint.
Bytes collect(std::size_t expected_size, const std::stop_token& stop,
              const std::function<std::size_t(std::span<char>)>& fill);

}  // namespace nearkin::io
