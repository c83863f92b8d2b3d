#pragma once

namespace nearkin::cpu {

// g++ takes a vector of a dependent size for a scalar, unless it comes from a template of its own.
template <class T, int kBytes>
struct VectorOf {
  // NOLINTNEXTLINE(modernize-use-using): g++ drops a dependent size from an alias.
  typedef T Type __attribute__((vector_size(kBytes)));
};

// From any address. It is static, so that the builds for different instruction sets do not share
// it.
template <class T>
static T load(const void* source) {
  T value;
  __builtin_memcpy(&value, source, sizeof(value));
  return value;
}

}  // namespace nearkin::cpu
