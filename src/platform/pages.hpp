#pragma once

#include <future>
#include <span>

namespace nearkin {

// Has the system supply the pages of a large, new array while the caller waits for a device. The
// array's values become undefined, and it may be used once the result is gone.
std::future<void> touch_pages(std::span<std::byte> bytes);

// Gives the system the whole pages among bytes that are about to be freed. An allocator would keep
// them for itself.
void release_pages(std::span<std::byte> bytes);

}  // namespace nearkin
