#include "graph/prepared.hpp"

#include <algorithm>
#include <array>
#include <type_traits>

#include "backends/cpu/panels.hpp"
#include "graph/checkpoint_file.hpp"
#include "prepare/projection.hpp"

namespace nearkin {
namespace {

template <class T>
concept Plain = std::is_trivially_copyable_v<T>;

// A `Writer` and a `Reader` are called alike, with any number of fields.
class Writer {
 public:
  explicit Writer(Array<std::byte>& target) : target_(target) {}

  void operator()(const auto&... fields) { (put(fields), ...); }

 private:
  void append(std::span<const std::byte> bytes) {
    target_.insert(target_.end(), bytes.begin(), bytes.end());
  }
  void put(const Plain auto& item) { append(std::as_bytes(std::span(&item, 1))); }
  template <Plain T, class Allocator>
  void put(const std::vector<T, Allocator>& items) {
    put(items.size());
    append(std::as_bytes(std::span(items)));
  }

  Array<std::byte>& target_;
};

void expect(bool holds) {
  if (!holds) throw Error("the part was prepared from other rows, groups or options");
}

class Reader {
 public:
  explicit Reader(std::span<const std::byte> source) : source_(source) {}

  void operator()(auto&... fields) { (get(fields), ...); }

 private:
  void take(std::span<std::byte> bytes) {
    expect(bytes.size() <= source_.size());
    std::ranges::copy(source_.first(bytes.size()), bytes.begin());
    source_ = source_.subspan(bytes.size());
  }
  void get(Plain auto& item) { take(std::as_writable_bytes(std::span(&item, 1))); }
  template <Plain T, class Allocator>
  void get(std::vector<T, Allocator>& items) {
    std::size_t size = 0;
    get(size);
    expect(size <= source_.size() / sizeof(T));
    items.resize(size);
    take(std::as_writable_bytes(std::span(items)));
  }

  std::span<const std::byte> source_;
};

// Reading every row would take much of the time that is saved, so a sample stands for them.
Digest fingerprint_of(const Rows& rows, const PreparedFor& job) {
  constexpr std::int64_t kSampledRows = 64;
  const std::array<std::int64_t, 4> sizes{rows.count, rows.columns, job.metric,
                                          std::min(job.kept_copies, rows.count)};
  Hasher hasher;
  hasher.add(sizes.data(), sizeof(sizes));
  hasher.add(job.groups.data(), job.groups.size_bytes());
  Array<double> values(rows.columns);
  for (const int row : sample_rows(rows.count, kSampledRows)) {
    rows.read(row, values.data());
    hasher.add(values.data(), values.size() * sizeof(double));
  }
  return hasher.digest();
}

// Writes or reads all but the sketches' bytes.
template <class Archive>
void transfer(Archive archive, const Digest& fingerprint, Plan& plan, Side& side,
              ReadyPanels& ready) {
  Digest stored = fingerprint;
  archive(stored);
  expect(stored == fingerprint);

  bool is_projected = plan.projection != nullptr;
  archive(plan.route, plan.has_groups, plan.space, plan.sketch_width, plan.centre, plan.is_mixed,
          plan.is_clustered, is_projected);
  if (is_projected) {
    Projection projection = plan.projection ? *plan.projection : Projection();
    projection.visit(archive);
    plan.projection = std::make_shared<Projection>(std::move(projection));
  }

  Survey& survey = side.survey;
  archive(survey.facts, survey.sizes, survey.peak, survey.longest_row, survey.empty_rows);
  archive(side.order, side.positions, side.repeated_rows, side.is_clustered);

  std::size_t num_balls = ready.balls.size();
  archive(ready.whole.bounds, ready.whole.panels, ready.projected.bounds, ready.projected.panels,
          num_balls);
  ready.balls.resize(num_balls);
  for (Ball& ball : ready.balls) archive(ball.centre, ball.radius);
}

}  // namespace

Array<std::byte> write_prepared(Plan plan, Side side, const PreparedFor& job) {
  const std::size_t sketch_bytes = cpu::sketch_bytes(plan, side);
  Array<std::byte> bytes;
  // More than the rest takes, so that the sketches need not move. Unused pages cost nothing.
  bytes.reserve(sketch_bytes + sketch_bytes / 4 + 128 * side.rows.count);
  bytes.resize(sketch_bytes);
  ReadyPanels ready = cpu::ready_panels(plan, side, bytes);
  Writer writer(bytes);
  transfer(writer, fingerprint_of(side.rows, job), plan, side, ready);
  writer(sketch_bytes);
  return bytes;
}

Prepared read_prepared(std::span<const std::byte> bytes, const Rows& rows, const PreparedFor& job) {
  std::size_t sketch_bytes = 0;
  Reader(bytes.last(std::min(bytes.size(), sizeof(sketch_bytes))))(sketch_bytes);
  expect(sketch_bytes <= bytes.size());
  Prepared found;
  auto ready = std::make_shared<ReadyPanels>();
  transfer(Reader(bytes.subspan(sketch_bytes)), fingerprint_of(rows, job), found.plan, found.side,
           *ready);
  ready->whole.bytes = bytes.first(ready->whole.bounds.size() * found.plan.sketch_width);
  ready->projected.bytes = bytes.first(sketch_bytes).subspan(ready->whole.bytes.size());
  found.side.rows = rows;
  found.side.ready = std::move(ready);
  return found;
}

}  // namespace nearkin
