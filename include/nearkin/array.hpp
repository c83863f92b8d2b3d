#pragma once

#include <cstddef>
#include <new>
#include <utility>
#include <vector>

namespace nearkin {
namespace detail {

void* allocate_bytes(std::size_t bytes);
void free_bytes(void* memory) noexcept;

template <class T>
struct ArrayAllocator {
  using value_type = T;

  ArrayAllocator() = default;
  template <class U>
  ArrayAllocator(const ArrayAllocator<U>& /*other*/) noexcept {}

  T* allocate(std::size_t count) { return static_cast<T*>(allocate_bytes(count * sizeof(T))); }
  void deallocate(T* memory, std::size_t /*count*/) noexcept { free_bytes(memory); }

  template <class U>
  void construct(U* place) {
    ::new (static_cast<void*>(place)) U;
  }

  friend bool operator==(const ArrayAllocator&, const ArrayAllocator&) { return true; }
};

}  // namespace detail

/// A vector for large results. `Array<T>(n)` and `resize(n)` leave numbers uninitialised, so that
/// the threads that fill it are the first to touch its pages. It is aligned to a cache line.
template <class T>
using Array = std::vector<T, detail::ArrayAllocator<T>>;

}  // namespace nearkin
