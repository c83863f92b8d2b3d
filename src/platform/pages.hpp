#pragma once

#include <span>
#include <thread>
#include <vector>

namespace nearkin {

using PageToucher = std::vector<std::jthread>;

// Has the system supply the pages of a large, new array while the caller waits for a device. The
// array's values become undefined. Dropping the result ends that work, and the array may then be
// used.
PageToucher touch_pages(std::span<std::byte> bytes);

// Gives the system the whole pages among bytes that are about to be freed. An allocator would keep
// them for itself.
void release_pages(std::span<std::byte> bytes);

}  // namespace nearkin
