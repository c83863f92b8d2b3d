#include "platform/pages.hpp"

namespace nearkin {

std::future<void> touch_pages(std::span<std::byte> bytes) {
  constexpr std::size_t kPageBytes = 4096;
  constexpr std::size_t kLeastBytes = 4 << 20;
  if (bytes.size() < kLeastBytes) return {};
  return std::async(std::launch::async, [bytes] {
    for (std::size_t at = 0; at < bytes.size(); at += kPageBytes) bytes[at] = {};
  });
}

}  // namespace nearkin
