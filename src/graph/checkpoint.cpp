#include "graph/checkpoint.hpp"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <algorithm>
#include <bit>

#include "platform/parallel.hpp"

namespace nearkin {
namespace {

static_assert(sizeof(Entry) == 16);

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

Checkpoint::Checkpoint(const std::filesystem::path& folder, double interval_seconds, const Job& job)
    : file_(folder, interval_seconds), job_(job) {
  Hasher hasher;
  const std::array<std::int64_t, 3> options{job.metric, job.goal.k,
                                            std::bit_cast<std::int64_t>(job.goal.limit)};
  hasher.add(options.data(), sizeof(options));
  for (const Side* side : sides_of(job)) add_side(hasher, *side);
  fingerprint_ = hasher.digest();
  read_order();
}

std::optional<CheckpointFile::Reader> Checkpoint::read_order() {
  std::optional<CheckpointFile::Reader> reader = file_.open(fingerprint_);
  if (!reader) return reader;
  for (Side* side : sides_of(job_)) {
    side->order = reader->read_array<Array<int>>();
    side->positions = reader->read_array<Array<int>>();
    const auto are_below = [](const Array<int>& items, std::int64_t end) {
      return std::ranges::all_of(items, [&](int item) { return item >= 0 && item < end; });
    };
    reader->expect(std::ssize(side->positions) == side->rows.count &&
                   are_below(side->order, side->rows.count) &&
                   are_below(side->positions, side->size()));
  }
  return reader;
}

void Checkpoint::restore(Ledger& ledger, Store& store, const Side& corpus) {
  std::optional<CheckpointFile::Reader> reader = read_order();
  if (!reader) {
    store.clear(0, store.size());
    return;
  }
  const auto read_cuts = [&](const Side& side) {
    auto cuts = reader->read_array<Cuts>();
    reader->expect(!cuts.empty() && cuts[0] == 0 && cuts.back() == side.size() &&
                   std::ranges::is_sorted(cuts));
    return cuts;
  };
  Cuts a_cuts = read_cuts(job_.a);
  Ledger saved(std::move(a_cuts), read_cuts(job_.b));
  const auto bits = reader->read_array<std::vector<std::uint8_t>>();
  reader->expect(bits.size() == (saved.done.size() + 7) / 8);
  for (std::size_t at = 0; at < saved.done.size(); ++at)
    saved.done[at] = (bits[at / 8] >> at % 8 & 1) != 0;
  ledger.carry_over(saved);

  const auto will_be_found_again = [&](std::int64_t position, int id) {
    reader->expect(id >= 0 && id < corpus.rows.count && position >= 0 && position < store.size());
    return !ledger.is_done(block_of(ledger.a_cuts, position),
                           block_of(ledger.b_cuts, corpus.positions[id]));
  };
  reader->read_bytes(store.list(0), store.size() * store.list_size() * sizeof(Entry));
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
  for (auto batches = reader->read<std::uint64_t>(); batches > 0; --batches) {
    auto edges = reader->read_array<Array<Entry>>();
    std::erase_if(edges,
                  [&](const Entry& edge) { return will_be_found_again(edge.owner, edge.id); });
    store.add_edges(edges);
  }
}

void Checkpoint::save(const Ledger& ledger, const Store& store,
                      const std::function<void()>& fetch) {
  file_.save(fingerprint_, [&](CheckpointFile::Writer& writer) {
    fetch();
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
    write_store(writer, store);
  });
}

void write_store(CheckpointFile::Writer& writer, const Store& store) {
  writer.write_bytes(store.list(0), store.size() * store.list_size() * sizeof(Entry));
  writer.write(std::uint64_t{store.edges().size()});
  for (const Array<Entry>& edges : store.edges()) writer.write_array(edges);
}

}  // namespace nearkin
