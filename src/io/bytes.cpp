#include "io/bytes.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdint>
#include <cstdlib>
#include <span>
#include <system_error>
#include <tuple>

#include "io/fault.hpp"
#include "platform/host.hpp"
#include "platform/numbers.hpp"

namespace nearkin::io {
namespace {

constexpr std::size_t kStepBytes = std::size_t{4} << 20;
constexpr std::size_t kAlwaysCollectedBytes = std::size_t{128} << 20;

[[noreturn]] void fail_with_errno() {
  fail("cannot read: {}", std::generic_category().message(errno));
}

Bytes load_descriptor(int descriptor, const std::stop_token& stop) {
  struct stat status{};
  if (fstat(descriptor, &status) != 0) fail_with_errno();
  // Standard input may be a file that the shell has already read a part of.
  if (S_ISREG(status.st_mode) && status.st_size > 0 && lseek(descriptor, 0, SEEK_CUR) == 0) {
    const auto size = static_cast<std::size_t>(status.st_size);
    void* const memory = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, descriptor, 0);
    if (memory == MAP_FAILED) fail_with_errno();
    return {{static_cast<const char*>(memory), size},
            std::shared_ptr<void>(memory, [size](void* address) { munmap(address, size); }),
            true};
  }
  return collect(0, stop, [&](std::span<char> room) {
    for (;;) {
      const ssize_t count = read(descriptor, room.data(), room.size());
      if (count >= 0) return static_cast<std::size_t>(count);
      if (errno != EINTR) fail_with_errno();
    }
  });
}

}  // namespace

Bytes Bytes::own(Array<char> content) {
  auto owner = std::make_shared<const Array<char>>(std::move(content));
  return {{owner->data(), owner->size()}, owner};
}

void Bytes::release(std::string_view part) const {
  const auto page = static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
  if (!is_mapped || part.size() < 2 * page) return;
  part.remove_prefix(page - reinterpret_cast<std::uintptr_t>(part.data()) % page);
  madvise(const_cast<char*>(part.data()), part.size() / page * page, MADV_DONTNEED);  // Advice.
}

Bytes load_file(const std::filesystem::path& path, const std::stop_token& stop) {
  if (path == "-") return load_descriptor(STDIN_FILENO, stop);
  const int descriptor = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) fail_with_errno();
  const std::unique_ptr<const int, void (*)(const int*)> guard(
      &descriptor, [](const int* open) { close(*open); });
  return load_descriptor(descriptor, stop);
}

// realloc moves large blocks without copying.
Bytes collect(std::size_t expected_size, const std::stop_token& stop,
              const std::function<std::size_t(std::span<char>)>& fill) {
  std::unique_ptr<char, void (*)(void*)> memory(nullptr, std::free);
  std::size_t size = 0;
  std::size_t capacity = 0;
  std::size_t limit = kAlwaysCollectedBytes;
  for (;;) {
    if (stop.stop_requested()) throw Interrupted();
    // Asking costs more than reading a small file. The matrix needs the other half.
    if (std::max(size, expected_size) > limit) limit = (available_memory() + size) / 2;
    if (std::max(size, expected_size) > limit) {
      fail(
          "its content is larger than {}, half of the free memory; unpack it to a file, which can "
          "be mapped, or split it",
          format_bytes(limit, Rounded::down));
    }
    if (size == capacity) {
      capacity = std::max({2 * capacity, expected_size + 1, std::size_t{4096}});
      char* const grown = static_cast<char*>(std::realloc(memory.get(), capacity));
      if (grown == nullptr) throw std::bad_alloc();
      std::ignore = memory.release();  // realloc has freed it.
      memory.reset(grown);
    }
    char* const start = memory.get();
    const std::size_t count = fill({start + size, std::min(capacity - size, kStepBytes)});
    if (count == 0) return {{start, size}, std::move(memory)};
    size += count;
  }
}

}  // namespace nearkin::io
