// One function for each parser. It may refuse its input, and must otherwise give a sound matrix.
#pragma once

#include <cstdint>
#include <string_view>

namespace nearkin::fuzz {

struct Input {
  std::uint8_t flags = 0;
  std::uint8_t choice = 0;
  std::string_view content;
};

void libsvm(const Input& input);
void mtx(const Input& input);
void delimited(const Input& input);
void npy(const Input& input);
void npz(const Input& input);
// The vecs, bin and csr formats.
void vectors(const Input& input);
// Decompression, telling the format, and files of names and labels.
void unnamed(const Input& input);

}  // namespace nearkin::fuzz
