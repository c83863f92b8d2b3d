#include "search/checkpoint.hpp"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <algorithm>
#include <bit>

#include "platform/parallel.hpp"

namespace nearkin {
namespace {

static_assert(sizeof(Entry) == 16);

// Of the values as float64, so that it is the same however they are stored.
std::uint64_t row_digest(const CheckedRows& side, std::int64_t row, Array<double>& values) {
  const Rows& rows = side.rows;
  values.resize(rows.length(row));
  rows.read(row, values.data());
  std::uint64_t seed = static_cast<std::uint32_t>(side.survey.facts[row].label);
  if (rows.is_sparse) {
    seed = XXH3_64bits_withSeed(rows.ids + rows.offsets[row], values.size() * sizeof(int), seed);
  }
  return XXH3_64bits_withSeed(values.data(), values.size() * sizeof(double), seed);
}

void add_side(Hasher& hasher, const CheckedRows& side) {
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

}  // namespace

Checkpoint::Checkpoint(const std::filesystem::path& folder, double interval_seconds,
                       std::span<const CheckedRows* const> sides, Metric metric, const Goal& goal)
    : file_(folder, interval_seconds) {
  Hasher hasher;
  const std::array<std::int64_t, 3> options{static_cast<int>(metric), goal.k,
                                            std::bit_cast<std::int64_t>(goal.limit)};
  hasher.add(options.data(), sizeof(options));
  for (const CheckedRows* side : sides) {
    add_side(hasher, *side);
    row_counts_.push_back(side->rows.count);
  }
  fingerprint_ = hasher.digest();
  read_head();
}

std::optional<CheckpointFile::Reader> Checkpoint::read_head() {
  std::optional<CheckpointFile::Reader> reader = file_.open(fingerprint_);
  if (!reader) return reader;
  arrangements_.resize(row_counts_.size());
  for (std::size_t side = 0; Arrangement & saved : arrangements_) {
    saved.order = reader->read_array<Array<int>>();
    saved.positions = reader->read_array<Array<int>>();
    reader->expect(saved.is_valid(row_counts_[side++]));
  }
  const auto read_cuts = [&](const Arrangement& side) {
    auto cuts = reader->read_array<Cuts>();
    reader->expect(!cuts.empty() && cuts[0] == 0 && cuts.back() == std::ssize(side.order) &&
                   std::ranges::is_sorted(cuts));
    return cuts;
  };
  Cuts a_cuts = read_cuts(arrangements_.front());
  saved_ = Ledger(std::move(a_cuts), read_cuts(arrangements_.back()));
  const auto bits = reader->read_array<std::vector<std::uint8_t>>();
  reader->expect(bits.size() == (saved_.done.size() + 7) / 8);
  for (std::size_t at = 0; at < saved_.done.size(); ++at)
    saved_.done[at] = (bits[at / 8] >> at % 8 & 1) != 0;
  return reader;
}

void Checkpoint::restore(Ledger& ledger, Store& store, const Corpus& corpus) {
  std::optional<CheckpointFile::Reader> reader = read_head();
  arrangements_.clear();
  if (!reader) {
    store.clear(0, store.size());
    return;
  }
  ledger.carry_over(saved_);

  const auto will_be_found_again = [&](std::int64_t position, int id) {
    reader->expect(id >= 0 && id < corpus.rows.count && position >= 0 && position < store.size() &&
                   store.edges.row_at(static_cast<int>(position)) != kNoRow);
    return !ledger.is_done(block_of(ledger.a_cuts, position),
                           block_of(ledger.b_cuts, corpus.positions[id]));
  };
  reader->read_bytes(store.list(0), store.size() * store.list_size() * sizeof(Entry));
  parallel_each(store.size(), 4096, [&](std::int64_t position) {
    const std::span list(store.list(position), store.list_size());
    const Entry placeholder{list[0].key, kPlaceholder, 0};
    for (Entry& entry : list) {
      if (entry.id == kPlaceholder || will_be_found_again(position, entry.id)) entry = placeholder;
    }
    std::ranges::make_heap(list, is_nearer);
  });
  store.read_cutoffs(0, store.size());
  for (auto batches = reader->read<std::uint64_t>(); batches > 0; --batches) {
    auto edges = reader->read_array<Array<Entry>>();
    std::erase_if(edges,
                  [&](const Entry& edge) { return will_be_found_again(edge.owner, edge.id); });
    store.add_edges(edges);
  }
}

void Checkpoint::save(const Ledger& ledger, const Corpus& a, const Corpus& b, const Store& store,
                      const std::function<void()>& fetch) {
  file_.save(fingerprint_, [&](CheckpointFile::Writer& writer) {
    fetch();
    for (const Corpus* side : &a == &b ? std::vector{&a} : std::vector{&a, &b}) {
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
  std::uint64_t chunks = 0;
  for (const EdgeBuckets::Bucket& bucket : store.edges.buckets()) chunks += bucket.size();
  writer.write(chunks);
  for (const EdgeBuckets::Bucket& bucket : store.edges.buckets()) {
    for (const Array<Entry>& chunk : bucket) writer.write_array(chunk);
  }
}

}  // namespace nearkin
