// What CUDA and OpenCL have in common: buffers, in-order queues and kernels launched by name.
// Code written against this runs on both.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <initializer_list>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>

#include "nearkin/devices.hpp"

namespace nearkin::device {

// Device memory: an address on CUDA, a `cl_mem` on OpenCL. The last copy frees it, and the work
// that uses it must have finished by then.
struct Buffer {
  std::shared_ptr<void> handle;
  std::size_t bytes = 0;
};

// A kernel argument, borrowed for the length of the launch call. An empty buffer is a null pointer.
class Argument {
 public:
  Argument(const Buffer& buffer) : handle_(buffer.handle.get()), bytes_(sizeof(void*)) {}
  template <class T>
    requires std::is_trivially_copyable_v<T>
  Argument(const T& value) : value_(&value), bytes_(sizeof(T)) {}

  const void* data() const { return value_ != nullptr ? value_ : &handle_; }
  std::size_t bytes() const { return bytes_; }

 private:
  void* handle_ = nullptr;
  const void* value_ = nullptr;
  std::size_t bytes_;
};

// One-dimensional: `groups` work-groups (CUDA blocks) of `group_size` threads.
struct Grid {
  std::int64_t groups = 1;
  int group_size = 1;
};

// Calls run in order. One thread uses a queue at a time; different queues run side by side.
class Queue {
 public:
  virtual ~Queue() = default;

  // Page-locked host memory of `kStagingBytes` to fill or read, in turn with the transfers.
  static constexpr std::size_t kStagingBytes = std::size_t{16} << 20;
  using Producer = std::function<void(std::size_t offset, std::span<std::byte> chunk)>;
  using Consumer = std::function<void(std::size_t offset, std::span<const std::byte> chunk)>;

  // Writes the first `bytes` of `target` chunk by chunk. `produce` fills one page-locked chunk
  // while the one before travels. Every chunk but the last is `kStagingBytes` long.
  void upload(const Buffer& target, std::size_t bytes, const Producer& produce);
  // The reverse, in chunks of whole units, of which one must fit. It waits for the queue.
  void download(const Buffer& source, std::size_t bytes, const Consumer& consume,
                std::size_t unit_bytes = 1);
  // Sets the first `bytes`, a multiple of 4, to a repeated word.
  virtual void fill(const Buffer& target, std::size_t bytes, std::uint32_t word) = 0;
  // Launches one of the graph engine's kernels. A grid of no groups does nothing.
  virtual void launch(std::string_view kernel, Grid grid,
                      std::initializer_list<Argument> arguments) = 0;
  virtual void finish() = 0;

  // `upload` and `download` for plain host memory, copied by all threads.
  void write(const Buffer& target, const void* source, std::size_t bytes);
  void read(const Buffer& source, void* target, std::size_t bytes);

 protected:
  static constexpr std::size_t kStages = 2;
  enum class Direction : std::uint8_t { to_device, to_host };

  // Waits for the stage's last transfer, and returns at least `bytes` of its memory.
  virtual std::byte* take_stage(std::size_t stage, std::size_t bytes) = 0;
  // Queues a copy between the start of a stage and `offset` in `buffer`.
  virtual void transfer(Direction direction, std::size_t stage, const Buffer& buffer,
                        std::size_t offset, std::size_t bytes) = 0;

 private:
  std::size_t turn_ = 0;
};

// A started device. It lives as long as the process, and any thread may use it.
class Device {
 public:
  virtual ~Device() = default;

  virtual const DeviceInfo& info() const = 0;
  virtual std::size_t free_bytes() = 0;
  // Throws `OutOfMemory`.
  virtual Buffer allocate(std::size_t bytes) = 0;
  // Queues are costly to make, so one that is released goes back to the device for the next caller.
  virtual std::shared_ptr<Queue> borrow_queue() = 0;
};

// Whether this process was the first to ask. A driver does not survive a fork, so everything that
// loads one asks first.
bool owns_drivers();
// Throws `Error` unless it was.
void require_drivers();

}  // namespace nearkin::device
