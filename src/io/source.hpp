// From a file to its content and its format.
#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <vector>

#include "io/format.hpp"

namespace nearkin::io {

// It can be parsed more than once.
class Source {
 public:
  Source(const std::filesystem::path& path, const ReadOptions& options);
  // `path` serves only for its extension, and in messages.
  Source(std::filesystem::path path, Bytes content, const ReadOptions& options);

  // For messages.
  std::string name() const;
  Format format() const { return format_; }
  // Reads the file, and applies the options that all formats share.
  Dataset parse(Request request) const;

 private:
  void recognize(const ReadOptions& options);
  void unpack(const ReadOptions& options);
  void recognize_binary(const ReadOptions& options);
  void recognize_text();

  std::filesystem::path path_;
  // Those of `Request`. Shards have no `bytes_`.
  std::vector<std::filesystem::path> files_;
  Bytes bytes_;
  Format format_ = Format::automatic;
};

// Only fewer rows, and only more columns of a sparse matrix.
Matrix resized(const Matrix& matrix, std::int64_t rows, std::int64_t columns);

// Runs `work`, and turns a `Fault` into an error that starts with the file, and a line of `bytes`.
void with_place(const std::filesystem::path& path, const Bytes& bytes,
                const std::function<void()>& work);

}  // namespace nearkin::io
