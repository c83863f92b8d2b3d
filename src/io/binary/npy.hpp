// NumPy's .npy files, which .npz files and lists of labels are made of too.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "io/format.hpp"

namespace nearkin::io {

inline constexpr std::string_view kNpyMagic = "\x93NUMPY";

struct NpyHeader {
  // Such as "<f4".
  std::string descr;
  bool fortran_order = false;
  std::vector<std::int64_t> shape;
  Bytes data;
};

// Aligned numbers in the machine's byte order; the file's own bytes where they are that already.
struct NpyArray {
  Values values;
  std::int64_t count = 0;
  std::shared_ptr<const void> owner;
};

NpyHeader parse_npy_header(const Bytes& bytes);
NpyArray numbers_of(const NpyHeader& header);
Dataset read_npy(const Bytes& bytes, const Request& request);

// Everything that comes before the data.
std::string npy_header(std::string_view descr, std::span<const std::int64_t> shape);
std::string npy_descr(Scalar type);

}  // namespace nearkin::io
