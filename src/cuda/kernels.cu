#include <map>

#include "cuda/stream.hpp"

namespace nearkin::cuda {
namespace {

__global__ void fill_words(unsigned* words, long count, unsigned word) {
  const long at = static_cast<long>(blockIdx.x) * blockDim.x + threadIdx.x;
  if (at < count) words[at] = word;
}

}  // namespace

const void* find_kernel(std::string_view name) {
  static const std::map<std::string_view, const void*> kernels{
      {"fill_words", reinterpret_cast<const void*>(fill_words)},
  };
  return kernels.at(name);
}

}  // namespace nearkin::cuda
