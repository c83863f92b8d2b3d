// What every checkpoint has: a lock, a head, a checksum and a least time between saves. See
// docs/scaling.md.
#pragma once

#include <array>
#include <cstdint>
#include <cstdio>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <string_view>

#include "platform/stopwatch.hpp"

namespace nearkin {

using Digest = std::array<std::uint64_t, 2>;

class Hasher {
 public:
  Hasher();
  void add(const void* data, std::size_t bytes);
  Digest digest() const;

 private:
  std::shared_ptr<void> state_;
};

class CheckpointFile {
 public:
  using File = std::unique_ptr<std::FILE, int (*)(std::FILE*)>;

  class Writer {
   public:
    explicit Writer(std::filesystem::path path);

    void write_bytes(const void* data, std::size_t bytes);
    template <class T>
    void write(const T& item) {
      write_bytes(&item, sizeof(T));
    }
    template <class Vector>
    void write_array(const Vector& items) {
      write(std::uint64_t{items.size()});
      write_bytes(items.data(), items.size() * sizeof(typename Vector::value_type));
    }
    // Adds the checksum, and puts the file in place of `target` once it is on the disk.
    void commit(const std::filesystem::path& target);

   private:
    std::filesystem::path path_;
    File file_;
    Hasher hasher_;
  };

  class Reader {
   public:
    explicit Reader(std::filesystem::path path);

    void read_bytes(void* data, std::size_t bytes);
    template <class T>
    T read() {
      T item{};
      read_bytes(&item, sizeof(T));
      return item;
    }
    template <class Vector>
    Vector read_array() {
      constexpr std::size_t kItemBytes = sizeof(typename Vector::value_type);
      const auto count = read<std::uint64_t>();
      expect(count <= left_ / kItemBytes);
      Vector items(count);
      read_bytes(items.data(), count * kItemBytes);
      return items;
    }
    // Reads the whole file, so that nothing from a damaged one is ever used.
    void verify();
    void expect(bool holds) const;
    [[noreturn]] void refuse(std::string_view cause) const;

   private:
    std::filesystem::path path_;
    File file_;
    std::size_t left_;
  };

  // Locks `folder`, which it makes if need be. Throws if it is in use, or its file is damaged.
  CheckpointFile(const std::filesystem::path& folder, double interval_seconds);

  // The body, or nothing before the first save. Throws if it is from another job.
  std::optional<Reader> open(const Digest& fingerprint) const;

  bool is_due() const { return since_save_.seconds() >= wait_seconds_; }
  void save(const Digest& fingerprint, const std::function<void(Writer&)>& write_body);

 private:
  std::filesystem::path path_;
  File lock_;
  double interval_seconds_;
  double wait_seconds_;
  Stopwatch since_save_;
};

}  // namespace nearkin
