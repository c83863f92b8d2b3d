#include "graph/checkpoint.hpp"

#include <fmt/format.h>
#include <sys/file.h>
#include <unistd.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

#include <algorithm>
#include <bit>
#include <cerrno>
#include <system_error>

#include "core/parallel.hpp"

namespace nearkin {
namespace {

namespace fs = std::filesystem;

static_assert(std::endian::native == std::endian::little && sizeof(Entry) == 16);

using Magic = std::array<char, 8>;
constexpr Magic kMagic{'N', 'E', 'A', 'R', 'K', 'I', 'N', 'C'};
constexpr std::uint64_t kVersion = 1;
// Waiting this many times as long as a save takes keeps saving under 3% of the job.
constexpr double kWaitPerSave = 40;

using File = std::unique_ptr<std::FILE, int (*)(std::FILE*)>;

[[noreturn]] void fail(const fs::path& path, const char* action) {
  throw Error(fmt::format("{}: cannot {} the checkpoint: {}", path.string(), action,
                          std::generic_category().message(errno)));
}

File open_file(const fs::path& path, const char* mode, const char* action) {
  File file(std::fopen(path.c_str(), mode), std::fclose);
  if (!file) fail(path, action);
  return file;
}

class Hasher {
 public:
  Hasher() { XXH3_128bits_reset(state_.get()); }
  void add(const void* data, std::size_t bytes) { XXH3_128bits_update(state_.get(), data, bytes); }
  std::array<std::uint64_t, 2> digest() const {
    const XXH128_hash_t hash = XXH3_128bits_digest(state_.get());
    return {hash.low64, hash.high64};
  }

 private:
  std::unique_ptr<XXH3_state_t, decltype(&XXH3_freeState)> state_{XXH3_createState(),
                                                                  XXH3_freeState};
};

class Writer {
 public:
  explicit Writer(fs::path path)
      : path_(std::move(path)), file_(open_file(path_, "wbe", "write")) {}

  template <class T>
  void write(const T* items, std::size_t count) {
    if (count == 0) return;
    hasher_.add(items, count * sizeof(T));
    if (std::fwrite(items, sizeof(T), count, file_.get()) != count) fail(path_, "write");
  }
  template <class T>
  void write(const T& item) {
    write(&item, 1);
  }
  template <class Vector>
  void write_array(const Vector& items) {
    write(std::uint64_t{items.size()});
    write(items.data(), items.size());
  }

  // Adds the checksum, and puts the file in place of `target` once it is on the disk.
  void commit(const fs::path& target) {
    write(hasher_.digest());
    if (std::fflush(file_.get()) != 0 || fsync(fileno(file_.get())) != 0) fail(path_, "write");
    if (std::rename(path_.c_str(), target.c_str()) != 0) fail(target, "replace");
  }

 private:
  fs::path path_;
  File file_;
  Hasher hasher_;
};

// Of the values as float64, so that it is the same however they are stored.
std::uint64_t row_digest(const Side& side, std::int64_t row, Array<double>& values) {
  const Rows& rows = side.rows;
  values.resize(rows.length(row));
  rows.read(row, values.data());
  std::uint64_t seed = static_cast<std::uint32_t>(side.survey.facts[row].label);
  if (rows.is_sparse) {
    seed = XXH3_64bits_withSeed(rows.ids + rows.offsets[row], values.size() * sizeof(int), seed);
  }
  return XXH3_64bits_withSeed(values.data(), values.size() * sizeof(double), seed);
}

void add_side(Hasher& hasher, const Side& side) {
  const std::array<std::int64_t, 3> shape{side.rows.count, side.rows.columns,
                                          side.rows.is_sparse ? 1 : 0};
  hasher.add(shape.data(), sizeof(shape));
  Array<std::uint64_t> digests(side.rows.count);
  parallel_for(side.rows.count, 1024, [&](std::int64_t begin, std::int64_t end) {
    Array<double> values;
    for (std::int64_t row = begin; row < end; ++row) digests[row] = row_digest(side, row, values);
  });
  hasher.add(digests.data(), digests.size() * sizeof(std::uint64_t));
}

std::vector<Side*> sides_of(const Checkpoint::Job& job) {
  return &job.a == &job.b ? std::vector{&job.a} : std::vector{&job.a, &job.b};
}

}  // namespace

class Checkpoint::Reader {
 public:
  explicit Reader(const fs::path& path)
      : path_(path), file_(open_file(path, "rbe", "read")), left_(fs::file_size(path)) {}

  [[noreturn]] void refuse(std::string_view cause) const {
    throw Error(fmt::format("{}: {}; delete the folder to start again, or name another",
                            path_.string(), cause));
  }
  void expect(bool holds) const {
    if (!holds) refuse("the checkpoint is damaged");
  }

  template <class T>
  void read(T* items, std::size_t count) {
    expect(count <= left_ / sizeof(T));
    if (count > 0 && std::fread(items, sizeof(T), count, file_.get()) != count) fail(path_, "read");
    left_ -= count * sizeof(T);
  }
  template <class T>
  T read() {
    T item{};
    read(&item, 1);
    return item;
  }
  template <class Vector>
  Vector read_array() {
    const auto count = read<std::uint64_t>();
    expect(count <= left_ / sizeof(typename Vector::value_type));
    Vector items(count);
    read(items.data(), count);
    return items;
  }

  // Reads the whole file, so that nothing from a damaged one is ever used.
  void verify() {
    Hasher hasher;
    std::vector<char> chunk(1 << 20);
    while (left_ > sizeof(Fingerprint)) {
      const std::size_t bytes = std::min(chunk.size(), left_ - sizeof(Fingerprint));
      read(chunk.data(), bytes);
      hasher.add(chunk.data(), bytes);
    }
    if (read<Fingerprint>() != hasher.digest())
      refuse("the checkpoint is damaged: its checksum is wrong");
  }

 private:
  const fs::path& path_;
  File file_;
  std::size_t left_;
};

Checkpoint::Checkpoint(const fs::path& folder, double interval_seconds, const Job& job)
    : path_(folder / "checkpoint"),
      lock_(nullptr, std::fclose),
      job_(job),
      interval_seconds_(interval_seconds),
      wait_seconds_(interval_seconds) {
  std::error_code ignored;  // Opening the lock reports it.
  fs::create_directories(folder, ignored);
  lock_ = open_file(folder / "lock", "ae", "lock");
  if (flock(fileno(lock_.get()), LOCK_EX | LOCK_NB) != 0) {
    if (errno != EWOULDBLOCK) fail(folder, "lock");
    throw Error(fmt::format("{}: the checkpoint is in use by another job", folder.string()));
  }

  Hasher hasher;
  const std::array<std::int64_t, 3> options{job.metric, job.goal.k,
                                            std::bit_cast<std::int64_t>(job.goal.limit)};
  hasher.add(options.data(), sizeof(options));
  for (const Side* side : sides_of(job)) add_side(hasher, *side);
  fingerprint_ = hasher.digest();

  if (!fs::exists(path_)) return;
  Reader(path_).verify();
  Reader reader(path_);
  read_head(reader);
}

void Checkpoint::read_head(Reader& reader) {
  reader.expect(reader.read<Magic>() == kMagic);
  if (const auto version = reader.read<std::uint64_t>(); version != kVersion) {
    reader.refuse(
        fmt::format("the checkpoint has format version {}, from a later nearkin", version));
  }
  if (reader.read<Fingerprint>() != fingerprint_) {
    reader.refuse(
        "the checkpoint is from another job, with other data, groups, metric, k or radius");
  }
  for (Side* side : sides_of(job_)) {
    side->order = reader.read_array<Array<int>>();
    side->positions = reader.read_array<Array<int>>();
    const auto are_below = [](const Array<int>& items, std::int64_t end) {
      return std::ranges::all_of(items, [&](int item) { return item >= 0 && item < end; });
    };
    reader.expect(std::ssize(side->positions) == side->rows.count &&
                  are_below(side->order, side->rows.count) &&
                  are_below(side->positions, side->size()));
  }
}

void Checkpoint::restore(Ledger& ledger, Store& store, const Side& corpus) {
  if (!fs::exists(path_)) {
    store.clear(0, store.size());
    return;
  }
  Reader reader(path_);
  read_head(reader);
  const auto read_cuts = [&](const Side& side) {
    auto cuts = reader.read_array<Cuts>();
    reader.expect(!cuts.empty() && cuts[0] == 0 && cuts.back() == side.size() &&
                  std::ranges::is_sorted(cuts));
    return cuts;
  };
  Cuts a_cuts = read_cuts(job_.a);
  Ledger saved(std::move(a_cuts), read_cuts(job_.b));
  const auto bits = reader.read_array<std::vector<std::uint8_t>>();
  reader.expect(bits.size() == (saved.done.size() + 7) / 8);
  for (std::size_t at = 0; at < saved.done.size(); ++at)
    saved.done[at] = (bits[at / 8] >> at % 8 & 1) != 0;
  ledger.carry_over(saved);

  const auto will_be_found_again = [&](std::int64_t position, int id) {
    reader.expect(id >= 0 && id < corpus.rows.count && position >= 0 && position < store.size());
    return !ledger.is_done(block_of(ledger.a_cuts, position),
                           block_of(ledger.b_cuts, corpus.positions[id]));
  };
  reader.read(store.list(0), store.size() * store.list_size());
  parallel_for(store.size(), 4096, [&](std::int64_t begin, std::int64_t end) {
    for (std::int64_t position = begin; position < end; ++position) {
      const std::span list(store.list(position), store.list_size());
      const Entry placeholder{list[0].key, kPlaceholder, 0};
      for (Entry& entry : list) {
        if (entry.id == kPlaceholder || will_be_found_again(position, entry.id))
          entry = placeholder;
      }
      std::ranges::make_heap(list, is_nearer);
    }
  });
  for (auto batches = reader.read<std::uint64_t>(); batches > 0; --batches) {
    auto edges = reader.read_array<Array<Entry>>();
    std::erase_if(edges,
                  [&](const Entry& edge) { return will_be_found_again(edge.owner, edge.id); });
    store.add_edges(edges);
  }
}

void Checkpoint::save(const Ledger& ledger, const Store& store,
                      const std::function<void()>& fetch) {
  const Stopwatch saving;
  fetch();
  Writer writer(path_.string() + ".new");
  writer.write(kMagic);
  writer.write(kVersion);
  writer.write(fingerprint_);
  for (const Side* side : sides_of(job_)) {
    writer.write_array(side->order);
    writer.write_array(side->positions);
  }
  writer.write_array(ledger.a_cuts);
  writer.write_array(ledger.b_cuts);
  std::vector<std::uint8_t> bits((ledger.done.size() + 7) / 8);
  for (std::size_t at = 0; at < ledger.done.size(); ++at)
    bits[at / 8] |= (ledger.done[at] ? 1 : 0) << at % 8;
  writer.write_array(bits);
  writer.write(store.list(0), store.size() * store.list_size());
  writer.write(std::uint64_t{store.edges().size()});
  for (const Array<Entry>& edges : store.edges()) writer.write_array(edges);
  writer.commit(path_);
  wait_seconds_ =
      std::max(interval_seconds_, interval_seconds_ > 0 ? kWaitPerSave * saving.seconds() : 0);
  since_save_ = {};
}

}  // namespace nearkin
