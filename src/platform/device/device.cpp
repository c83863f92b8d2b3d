#include "platform/device/device.hpp"

#include <unistd.h>

#include <algorithm>
#include <cstring>

#include "nearkin/error.hpp"
#include "platform/parallel.hpp"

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

void Queue::upload(const Buffer& target, std::size_t bytes, const Producer& produce) {
  for (std::size_t offset = 0; offset < bytes; offset += kStagingBytes) {
    const std::size_t size = std::min(kStagingBytes, bytes - offset);
    const std::size_t stage = turn_++ % kStages;
    produce(offset, {take_stage(stage, size), size});
    transfer(Direction::to_device, stage, target, offset, size);
  }
}

void Queue::download(const Buffer& source, std::size_t bytes, const Consumer& consume,
                     std::size_t unit_bytes) {
  const std::size_t chunk = kStagingBytes / unit_bytes * unit_bytes;
  const auto stage_at = [&](std::size_t offset) { return offset / chunk % kStages; };
  const auto size_at = [&](std::size_t offset) { return std::min(chunk, bytes - offset); };
  const auto request = [&](std::size_t offset) {
    if (offset >= bytes) return;
    take_stage(stage_at(offset), size_at(offset));
    transfer(Direction::to_host, stage_at(offset), source, offset, size_at(offset));
  };
  request(0);
  for (std::size_t offset = 0; offset < bytes; offset += chunk) {
    request(offset + chunk);
    consume(offset, {take_stage(stage_at(offset), size_at(offset)), size_at(offset)});
  }
}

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

bool owns_drivers() {
  static const pid_t first = getpid();
  return first == getpid();
}

void require_drivers() {
  if (owns_drivers()) return;
  throw Error(
      "this process was forked after its parent loaded the drivers; use the CPU, or spawn it");
}

}  // namespace nearkin::device
