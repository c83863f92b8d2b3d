#include "nearkin/array.hpp"

#include <sys/mman.h>

#include <cstdlib>

#include "platform/numbers.hpp"

namespace nearkin::detail {

void* allocate_bytes(std::size_t bytes) {
  constexpr std::size_t kCacheLine = 64;
  constexpr std::size_t kHugePage = std::size_t{2} << 20;
  // Faulting in small pages costs more than filling them, and gathers miss the TLB.
  const bool huge = bytes >= kHugePage;
  const std::size_t alignment = huge ? kHugePage : kCacheLine;
  bytes = round_up(bytes, alignment);
  void* memory = std::aligned_alloc(alignment, bytes);
  if (memory == nullptr) throw std::bad_alloc();
  if (huge) madvise(memory, bytes, MADV_HUGEPAGE);  // Only advice: a refusal changes nothing.
  return memory;
}

void free_bytes(void* memory) noexcept { std::free(memory); }

}  // namespace nearkin::detail
