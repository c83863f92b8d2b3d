#include "search/checkpoint_file.hpp"

#include <fmt/format.h>
#include <sys/file.h>
#include <unistd.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

#include <algorithm>
#include <bit>
#include <cerrno>
#include <system_error>
#include <vector>

#include "nearkin/error.hpp"
#include "platform/stop.hpp"

namespace nearkin {
namespace {

namespace fs = std::filesystem;

static_assert(std::endian::native == std::endian::little);

using Magic = std::array<char, 8>;
constexpr Magic kMagic{'N', 'E', 'A', 'R', 'K', 'I', 'N', 'C'};
// Version 1 has the same parts, but no empty positions in its order.
constexpr std::uint64_t kVersion = 2;
// Waiting this many times as long as a save takes keeps saving under 3% of the job.
constexpr double kWaitPerSave = 40;

[[noreturn]] void fail(const fs::path& path, const char* action) {
  throw Error(fmt::format("{}: cannot {} the checkpoint: {}", path.string(), action,
                          std::generic_category().message(errno)));
}

CheckpointFile::File open_file(const fs::path& path, const char* mode, const char* action) {
  CheckpointFile::File file(std::fopen(path.c_str(), mode), std::fclose);
  if (!file) fail(path, action);
  return file;
}

CheckpointFile::File lock(const fs::path& folder) {
  std::error_code error;
  fs::create_directories(folder, error);
  if (error) {
    throw Error(fmt::format("{}: cannot make a folder for the checkpoint: {}", folder.string(),
                            error.message()));
  }
  CheckpointFile::File file = open_file(folder / "lock", "ae", "lock");
  if (flock(fileno(file.get()), LOCK_EX | LOCK_NB) == 0) return file;
  if (errno != EWOULDBLOCK) fail(folder, "lock");
  throw Error(fmt::format("{}: the checkpoint is in use by another job", folder.string()));
}

}  // namespace

Hasher::Hasher() : state_(XXH3_createState(), XXH3_freeState) {
  XXH3_128bits_reset(static_cast<XXH3_state_t*>(state_.get()));
}

void Hasher::add(const void* data, std::size_t bytes) {
  XXH3_128bits_update(static_cast<XXH3_state_t*>(state_.get()), data, bytes);
}

Digest Hasher::digest() const {
  const XXH128_hash_t hash = XXH3_128bits_digest(static_cast<XXH3_state_t*>(state_.get()));
  return {hash.low64, hash.high64};
}

CheckpointFile::Writer::Writer(fs::path path)
    : path_(std::move(path)), file_(open_file(path_, "wbe", "write")) {}

void CheckpointFile::Writer::write_bytes(const void* data, std::size_t bytes) {
  if (bytes == 0) return;
  hasher_.add(data, bytes);
  if (std::fwrite(data, 1, bytes, file_.get()) != bytes) fail(path_, "write");
}

void CheckpointFile::Writer::commit(const fs::path& target) {
  write(hasher_.digest());
  if (std::fflush(file_.get()) != 0 || fsync(fileno(file_.get())) != 0) fail(path_, "write");
  if (std::rename(path_.c_str(), target.c_str()) != 0) fail(target, "replace");
}

CheckpointFile::Reader::Reader(fs::path path)
    : path_(std::move(path)), file_(open_file(path_, "rbe", "read")), left_(fs::file_size(path_)) {}

void CheckpointFile::Reader::refuse(std::string_view cause) const {
  throw Error(fmt::format("{}: {}; delete it to start again, or name another folder",
                          path_.string(), cause));
}

void CheckpointFile::Reader::expect(bool holds) const {
  if (!holds) refuse("the checkpoint is damaged");
}

void CheckpointFile::Reader::read_bytes(void* data, std::size_t bytes) {
  expect(bytes <= left_);
  if (bytes > 0 && std::fread(data, 1, bytes, file_.get()) != bytes) fail(path_, "read");
  left_ -= bytes;
}

void CheckpointFile::Reader::verify() {
  if (read<Magic>() != kMagic)
    refuse("this is no checkpoint of nearkin's, or its start is damaged");
  Hasher hasher;
  hasher.add(kMagic.data(), kMagic.size());
  std::vector<char> chunk(1 << 20);
  while (left_ > sizeof(Digest)) {
    check_stop();
    const std::size_t bytes = std::min(chunk.size(), left_ - sizeof(Digest));
    read_bytes(chunk.data(), bytes);
    hasher.add(chunk.data(), bytes);
  }
  if (read<Digest>() != hasher.digest()) refuse("the checkpoint is damaged: its checksum is wrong");
}

CheckpointFile::CheckpointFile(const fs::path& folder, double interval_seconds)
    : path_(folder / "checkpoint"),
      lock_(nullptr, std::fclose),
      interval_seconds_(interval_seconds),
      wait_seconds_(interval_seconds) {
  if (!(interval_seconds >= 0)) {
    throw UsageError(fmt::format("the seconds between saves cannot be {}", interval_seconds));
  }
  lock_ = lock(folder);
  if (!fs::exists(path_)) return;
  if (!fs::is_regular_file(path_)) {
    throw Error(fmt::format("{}: this is no checkpoint; name another folder", path_.string()));
  }
  Reader(path_).verify();
}

std::optional<CheckpointFile::Reader> CheckpointFile::open(const Digest& fingerprint) const {
  if (!fs::exists(path_)) return std::nullopt;
  Reader reader(path_);
  reader.read<Magic>();
  if (const auto version = reader.read<std::uint64_t>(); version > kVersion) {
    reader.refuse(
        fmt::format("the checkpoint has format version {}, from a later nearkin", version));
  }
  if (reader.read<Digest>() != fingerprint) {
    reader.refuse(
        "the checkpoint is from another job, with other data, groups, metric, radius, Dask blocks "
        "or k, which counts only the other rows");
  }
  return reader;
}

void CheckpointFile::save(const Digest& fingerprint,
                          const std::function<void(Writer&)>& write_body) {
  const Stopwatch saving;
  const fs::path unfinished = path_.string() + ".new";
  try {
    Writer writer(unfinished);
    writer.write(kMagic);
    writer.write(kVersion);
    writer.write(fingerprint);
    write_body(writer);
    writer.commit(path_);
  } catch (const Error&) {
    std::error_code ignored;  // The first failure is the one to report.
    fs::remove(unfinished, ignored);
    throw;
  }
  if (interval_seconds_ > 0) {
    wait_seconds_ = std::max(interval_seconds_, kWaitPerSave * saving.seconds());
  }
  since_save_ = {};
}

}  // namespace nearkin
