// Zip archives, as far as .npz files need them.
#pragma once

#include <map>
#include <span>
#include <stop_token>
#include <string>
#include <string_view>

#include "io/bytes.hpp"
#include "nearkin/io.hpp"

namespace nearkin::io {

// The arrays of an .npz file, by their names without ".npy".
std::map<std::string, Bytes> unzip_arrays(const Bytes& bytes, const std::stop_token& stop);

struct ZipMember {
  std::string name;
  // The content is `head` and then `data`.
  std::string head;
  std::string_view data;
};

// Stores without compression, which would take longer than the search.
void write_zip(OutputFile& file, std::span<const ZipMember> members);

}  // namespace nearkin::io
