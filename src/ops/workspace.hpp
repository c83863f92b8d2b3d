// What one operation holds of a device: a queue, scratch memory, and its arrays piece by piece.
#pragma once

#include <array>
#include <functional>
#include <memory>

#include "nearkin/ops.hpp"
#include "ops/kernels.hpp"
#include "platform/simulation.hpp"

namespace nearkin::ops {

// An array without its type.
struct Extent {
  const void* address = nullptr;
  std::size_t bytes = 0;
  Location location = {};
};

class Workspace {
 public:
  enum class Slot : std::uint8_t { input, output, results, table };

  Workspace(device::Device& device, double startup_seconds);
  Workspace(const Workspace&) = delete;
  Workspace& operator=(const Workspace&) = delete;
  ~Workspace();

  device::Queue& queue() { return *queue_; }
  const Kernels& kernels(Scalar type, Operation operation);

  // At least `bytes`, with any content. The slot's earlier buffer is no longer valid.
  const device::Buffer& scratch(Slot slot, std::size_t bytes);

  // The most entries that go into one launch, given whether some pass through the host.
  static std::int64_t piece_size(bool is_staged) {
    if (simulates_large_jobs) return 1 << 10;
    return is_staged ? 1 << 23 : 1 << 30;
  }

  // A part of an array where a kernel can reach it: in place, or else in the slot.
  template <class T>
  Piece reach(const ArrayView<T>& array, std::int64_t start, std::int64_t count, Slot slot) {
    const auto size = static_cast<std::uint32_t>(count);
    if (array.location.memory == Memory::host) {
      return {scratch(slot, count * sizeof(T)), 0, size, start};
    }
    return {borrow({array.data, array.size * sizeof(T), array.location}), start, size, start};
  }

  // The same with the values in it.
  template <class T>
  Piece load(const ArrayView<const T>& array, std::int64_t start, std::int64_t count) {
    Piece piece = reach(array, start, count, Slot::input);
    if (array.location.memory == Memory::host) {
      queue_->write(piece.buffer, array.data + start, count * sizeof(T));
    }
    return piece;
  }

  // Brings what a kernel wrote to `piece` into the array.
  template <class T>
  void store(const Piece& piece, const ArrayView<T>& array) {
    if (array.location.memory != Memory::host) return;
    queue_->read(piece.buffer, array.data + piece.start, piece.count * sizeof(T));
  }

  template <class T>
  Array<T> read(const device::Buffer& buffer, std::size_t count) {
    Array<T> values(count);
    queue_->read(buffer, values.data(), count * sizeof(T));
    return values;
  }

  // The caller's device memory.
  static device::Buffer borrow(const Extent& array);

  Stats stats() const;

  using Scratch = std::array<device::Buffer, 4>;

 private:
  device::Device& device_;
  std::shared_ptr<device::Queue> queue_;
  std::shared_ptr<Scratch> scratch_;
  std::array<std::size_t, 4> used_bytes_{};
  std::unique_ptr<Kernels> kernels_;
  double startup_seconds_;
};

// Waits for the arrays' streams. Null if the operation belongs on the CPU.
std::unique_ptr<Workspace> open_workspace(const Extent& input, const Extent& output,
                                          const Options& options);

}  // namespace nearkin::ops
