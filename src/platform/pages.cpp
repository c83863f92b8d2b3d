#include "platform/pages.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <memory>

namespace nearkin {

std::future<void> touch_pages(std::span<std::byte> bytes) {
  constexpr std::size_t kPageBytes = 4096;
  constexpr std::size_t kLeastBytes = 4 << 20;
  if (bytes.size() < kLeastBytes) return {};
  return std::async(std::launch::async, [bytes] {
    for (std::size_t at = 0; at < bytes.size(); at += kPageBytes) bytes[at] = {};
  });
}

void release_pages(std::span<std::byte> bytes) {
  const auto page = static_cast<std::size_t>(getpagesize());
  void* first = bytes.data();
  std::size_t size = bytes.size();
  if (std::align(page, 16 * page, first, size) != nullptr)
    madvise(first, size / page * page, MADV_DONTNEED);  // Only advice: a refusal changes nothing.
}

}  // namespace nearkin
