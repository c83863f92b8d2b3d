// Ways to fill a new buffer from the host.
#pragma once

#include <algorithm>
#include <cstring>
#include <ranges>

#include "backends/gpu/context.hpp"
#include "platform/numbers.hpp"
#include "platform/parallel.hpp"

namespace nearkin::gpu {

// Fills a new buffer with `count` pieces, which all threads write straight into page-locked
// memory. Piece n starts at `start_of(n)`, and `write(n, target)` may be called twice for it.
// The buffer's size is a multiple of `unit_bytes`.
template <class StartOf, class Write>
device::Buffer upload_pieces(const Context& context, device::Queue& queue, std::int64_t count,
                             const StartOf& start_of, const Write& write,
                             std::size_t unit_bytes = 1) {
  const std::size_t bytes = start_of(count);
  device::Buffer buffer = context.allocate(round_up(bytes, unit_bytes));
  queue.upload(buffer, bytes, [&](std::size_t offset, std::span<std::byte> chunk) {
    const auto pieces_before = [&](std::size_t limit) {
      return *std::ranges::partition_point(std::views::iota(std::int64_t{0}, count),
                                           [&](std::int64_t n) { return start_of(n) < limit; });
    };
    const std::size_t limit = offset + chunk.size();
    const std::int64_t first = pieces_before(offset + 1) - 1;
    const std::int64_t pieces = pieces_before(limit) - first;
    constexpr std::int64_t kGrainBytes = 64 << 10;
    const std::int64_t grain = ceil_div(pieces * kGrainBytes, std::ssize(chunk));
    parallel_for(pieces, grain, [&](std::int64_t begin, std::int64_t end) {
      for (std::int64_t n = first + begin; n < first + end; ++n) {
        const std::size_t start = start_of(n);
        const std::size_t stop = start_of(n + 1);
        if (start >= offset && stop <= limit) {
          write(n, chunk.data() + (start - offset));
          continue;
        }
        Array<std::byte> whole(stop - start);
        write(n, whole.data());
        const std::size_t from = std::max(start, offset);
        std::memcpy(&chunk[from - offset], &whole[from - start], std::min(stop, limit) - from);
      }
    });
  });
  return buffer;
}

// One `value_at(n)` for each n below `count`.
template <class ValueAt>
device::Buffer upload_each(const Context& context, device::Queue& queue, std::int64_t count,
                           const ValueAt& value_at) {
  using Value = std::decay_t<decltype(value_at(0))>;
  return upload_pieces(
      context, queue, count, [](std::int64_t n) { return n * sizeof(Value); },
      [&](std::int64_t n, std::byte* target) { *reinterpret_cast<Value*>(target) = value_at(n); });
}

template <class Vector>
device::Buffer upload_all(const Context& context, device::Queue& queue, const Vector& values) {
  device::Buffer buffer = context.allocate(std::span(values).size_bytes());
  queue.write(buffer, values.data(), buffer.bytes);
  return buffer;
}

}  // namespace nearkin::gpu
