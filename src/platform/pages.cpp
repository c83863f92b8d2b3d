#include "platform/pages.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <memory>

#include "platform/numbers.hpp"
#include "platform/parallel.hpp"

namespace nearkin {

PageToucher touch_pages(std::span<std::byte> bytes) {
  constexpr std::size_t kPageBytes = 4096;
  constexpr std::size_t kLeastBytes = 4 << 20;
  // One thread takes a second for a few GB. Most cores stay free for the work beside the device.
  constexpr std::size_t kThreadBytes = 256 << 20;
  if (bytes.size() < kLeastBytes) return {};
  const std::size_t count =
      std::min<std::size_t>(ceil_div(bytes.size(), kThreadBytes), ceil_div(current_threads(), 8));
  PageToucher threads;
  for (const std::size_t each = ceil_div(bytes.size(), count); !bytes.empty();) {
    const std::span part = bytes.first(std::min(each, bytes.size()));
    bytes = bytes.subspan(part.size());
    threads.emplace_back([part](const std::stop_token& stop) {
      for (std::size_t at = 0; at < part.size() && !stop.stop_requested(); at += kPageBytes)
        part[at] = {};
    });
  }
  return threads;
}

void release_pages(std::span<std::byte> bytes) {
  const auto page = static_cast<std::size_t>(getpagesize());
  void* first = bytes.data();
  std::size_t size = bytes.size();
  if (std::align(page, 16 * page, first, size) != nullptr)
    madvise(first, size / page * page, MADV_DONTNEED);  // Only advice: a refusal changes nothing.
}

}  // namespace nearkin
