// One reader for each family of formats. They throw `Fault`; read.cpp adds the place.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>

#include "io/bytes.hpp"
#include "io/fault.hpp"
#include "nearkin/io.hpp"

namespace nearkin::io {

struct Request {
  const ReadOptions& options;
  // For `read_array`.
  bool is_array = false;
  // For `read_datasets`, which compares even the column names that a comment gives.
  bool is_compared = false;

  // The rows of the file that are wanted. A reader may stop there, and need not.
  std::int64_t max_rows() const {
    return options.transpose ? INT64_MAX : options.max_rows.value_or(INT64_MAX);
  }
};

// These take the result of `as_text`, and return no rows for a file without any.
Dataset read_libsvm(const Bytes& text, const Request& request);
Dataset read_matrix_market(const Bytes& text, const Request& request);
Dataset read_delimited(const Bytes& text, const Request& request);

Dataset read_npy(const Bytes& bytes, const Request& request);
Dataset read_npz(const Bytes& bytes, const Request& request);
Dataset read_vecs(const Bytes& bytes, Scalar type, const Request& request);
Dataset read_bin(const Bytes& bytes, Scalar type);
Dataset read_big_ann_csr(const Bytes& bytes);

// A file's content and format, from which it can be parsed more than once.
class Source {
 public:
  Source(const std::filesystem::path& path, const ReadOptions& options);
  // `path` serves only for its extension, and in messages.
  Source(const std::filesystem::path& path, Bytes content, const ReadOptions& options);

  const std::string& name() const { return name_; }
  Format format() const { return format_; }
  Dataset parse(const Request& request) const;

 private:
  std::string name_;
  Bytes bytes_;
  Format format_ = Format::automatic;
};

// Runs `work`, and turns a `Fault` into an error that starts with the file, and a line of `bytes`.
void with_place(const std::filesystem::path& path, const Bytes& bytes,
                const std::function<void()>& work);

}  // namespace nearkin::io
