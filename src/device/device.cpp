#include "device/device.hpp"

#include <cstring>

#include "core/parallel.hpp"

namespace nearkin::device {
namespace {

// One core copies at a fraction of the bus's speed.
void parallel_copy(std::byte* target, const std::byte* source, std::size_t bytes) {
  constexpr std::int64_t kGrain = 512 << 10;
  parallel_for(static_cast<std::int64_t>(bytes), kGrain, [&](std::int64_t begin, std::int64_t end) {
    std::memcpy(target + begin, source + begin, end - begin);
  });
}

}  // namespace

void Queue::write(const Buffer& target, const void* source, std::size_t bytes) {
  upload(target, bytes, [&](std::size_t offset, std::span<std::byte> chunk) {
    parallel_copy(chunk.data(), static_cast<const std::byte*>(source) + offset, chunk.size());
  });
}

void Queue::read(const Buffer& source, void* target, std::size_t bytes) {
  download(source, bytes, [&](std::size_t offset, std::span<const std::byte> chunk) {
    parallel_copy(static_cast<std::byte*>(target) + offset, chunk.data(), chunk.size());
  });
}

}  // namespace nearkin::device
