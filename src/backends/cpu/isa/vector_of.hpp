#pragma once

namespace nearkin::cpu {

// g++ takes a vector of a dependent size for a scalar, unless it comes from a template of its own.
template <class T, int kBytes>
struct VectorOf {
  // NOLINTNEXTLINE(modernize-use-using): g++ drops a dependent size from an alias.
  typedef T Type __attribute__((vector_size(kBytes)));
};

}  // namespace nearkin::cpu
