#include "io/bytes.hpp"

#include <archive.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#define ZLIB_CONST
#include <zlib.h>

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

using namespace std::string_view_literals;

constexpr std::size_t kStepBytes = std::size_t{4} << 20;
constexpr std::size_t kAlwaysUnpackedBytes = std::size_t{128} << 20;
constexpr std::size_t kLargestRatio = 10'000;

[[noreturn]] void fail_with_errno() {
  fail("cannot read: {}", std::generic_category().message(errno));
}

// Collects what `fill` gives, until it gives nothing. realloc moves large blocks without copying.
Bytes collect(std::size_t expected_size, const std::stop_token& stop,
              const std::function<std::size_t(std::span<char>)>& fill) {
  std::unique_ptr<char, void (*)(void*)> memory(nullptr, std::free);
  std::size_t size = 0;
  std::size_t capacity = 0;
  std::size_t limit = kAlwaysUnpackedBytes;
  for (;;) {
    if (stop.stop_requested()) throw Interrupted();
    // Asking costs more than reading a small file. The matrix needs the other half.
    if (std::max(size, expected_size) > limit) limit = (available_memory() + size) / 2;
    if (std::max(size, expected_size) > limit) {
      fail(
          "its content is larger than {}, half of the free memory; unpack it to a file, which can "
          "be mapped, or split it",
          format_bytes(limit));
    }
    if (size == capacity) {
      capacity = std::max({2 * capacity, expected_size + 1, std::size_t{4096}});
      char* const grown = static_cast<char*>(std::realloc(memory.get(), capacity));
      if (grown == nullptr) throw std::bad_alloc();
      std::ignore = memory.release();  // realloc has freed it.
      memory.reset(grown);
    }
    const std::size_t count = fill({memory.get() + size, std::min(capacity - size, kStepBytes)});
    if (count == 0) return {{memory.get(), size}, std::move(memory)};
    size += count;
  }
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

// libarchive does not verify gzip's checksum.
Bytes gunzip(std::string_view input, const std::stop_token& stop) {
  z_stream stream{};
  if (inflateInit2(&stream, MAX_WBITS + 16) != Z_OK) throw std::bad_alloc();
  const std::unique_ptr<z_stream, int (*)(z_stream*)> guard(&stream, inflateEnd);
  bool ended = false;
  return collect(0, stop, [&](std::span<char> room) {
    stream.next_out = reinterpret_cast<Bytef*>(room.data());
    stream.avail_out = static_cast<uInt>(room.size());
    while (stream.avail_out > 0) {
      if (ended) {  // Another member may follow, as from bgzip, or zeros as padding.
        input.remove_prefix(std::min(input.find_first_not_of('\0'), input.size()));
        if (input.empty()) break;
        inflateReset(&stream);
      }
      const auto offered = static_cast<uInt>(std::min(input.size(), kStepBytes));
      stream.next_in = reinterpret_cast<const Bytef*>(input.data());
      stream.avail_in = offered;
      const int status = inflate(&stream, Z_NO_FLUSH);
      input.remove_prefix(offered - stream.avail_in);
      ended = status == Z_STREAM_END;
      if (!ended && status != Z_OK) {
        fail("the gzip data is damaged: {}", stream.msg != nullptr ? stream.msg : "it ends early");
      }
    }
    return room.size() - stream.avail_out;
  });
}

std::size_t read_some(const ArchiveReader& reader, std::span<char> room) {
  const la_ssize_t count = archive_read_data(reader.get(), room.data(), room.size());
  check_archive(reader, count);
  return static_cast<std::size_t>(count);
}

Bytes unfilter(std::string_view input, int (*support)(archive*), const std::stop_token& stop) {
  const ArchiveReader reader = make_archive_reader();
  check_archive(reader, support(reader.get()));
  check_archive(reader, archive_read_support_format_raw(reader.get()));
  check_archive(reader, archive_read_support_format_empty(reader.get()));
  check_archive(reader, archive_read_open_memory(reader.get(), input.data(), input.size()));
  archive_entry* entry = nullptr;
  const int status = archive_read_next_header(reader.get(), &entry);
  if (status == ARCHIVE_EOF) return {};
  check_archive(reader, status);
  // These formats can hold gigabytes in a hundred bytes.
  const std::size_t limit = kAlwaysUnpackedBytes + kLargestRatio * input.size();
  std::size_t size = 0;
  return collect(0, stop, [&](std::span<char> room) {
    const std::size_t count = read_some(reader, room);
    size += count;
    if (size > limit) {
      fail("it unpacks to over {} times its size, which is the limit; unpack it first",
           kLargestRatio);
    }
    return count;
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

Bytes decompress(Bytes bytes, const std::stop_token& stop) {
  const std::string_view input = bytes.view;
  if (input.starts_with("\x1f\x8b\x08")) return gunzip(input, stop);
  if (input.starts_with("BZh")) return unfilter(input, archive_read_support_filter_bzip2, stop);
  if (input.starts_with("\375\067zXZ\0"sv)) {
    return unfilter(input, archive_read_support_filter_xz, stop);
  }
  // pzstd starts with a frame that is to be skipped.
  if (input.starts_with("\x28\xb5\x2f\xfd") || input.starts_with("\x50\x2a\x4d\x18")) {
    return unfilter(input, archive_read_support_filter_zstd, stop);
  }
  return bytes;
}

ArchiveReader make_archive_reader() {
  ArchiveReader reader(archive_read_new(), archive_read_free);
  if (!reader) throw std::bad_alloc();
  return reader;
}

void check_archive(const ArchiveReader& reader, std::ptrdiff_t status) {
  if (status >= ARCHIVE_OK) return;
  const char* const reason = archive_error_string(reader.get());
  fail("the compressed data is damaged: {}", reason != nullptr ? reason : "it ends early");
}

Bytes read_entry(const ArchiveReader& reader, std::size_t expected_size,
                 const std::stop_token& stop) {
  return collect(expected_size, stop,
                 [&](std::span<char> room) { return read_some(reader, room); });
}

}  // namespace nearkin::io
