// The worker for a device without float64. Values and lists stay with a CPU worker, and the
// device gets sketches and demands, and gives back hits.

#include <atomic>

#include "backends/cpu/blocks.hpp"
#include "backends/cpu/worker.hpp"
#include "backends/gpu/filter.hpp"
#include "backends/gpu/sketches.hpp"
#include "backends/gpu/worker.hpp"
#include "platform/parallel.hpp"
#include "platform/stopwatch.hpp"

namespace nearkin::gpu {
namespace {

struct HybridBlock : Block {
  std::unique_ptr<Block> on_host;
  Sketches sketches;
};

struct HybridLists : Lists {
  std::unique_ptr<Lists> on_host;
  device::Buffer demands;
};

const Block& on_host(const Block& block) { return *static_cast<const HybridBlock&>(block).on_host; }
Lists& on_host(const Lists& lists) { return *static_cast<const HybridLists&>(lists).on_host; }

class HybridWorkspace final : public Workspace {
 public:
  HybridWorkspace(const Context& context, const Plan& host_plan, std::unique_ptr<Workspace> host,
                  std::int64_t capacity)
      : context_(context),
        host_plan_(host_plan),
        host_(std::move(host)),
        filter_(context, capacity),
        runs_(context.allocate(capacity / kHitsPerRun * sizeof(TileRun))),
        queue_(context.kernels->borrow_queue()) {}

  std::unique_ptr<Lists> open(const Block& block, Store& store, bool is_new) override {
    auto lists = std::make_unique<HybridLists>();
    lists->store = &store;
    lists->on_host = host_->open(on_host(block), store, is_new);
    lists->demands = context_.allocate(padded_rows(block.slice) * sizeof(Demand));
    return lists;
  }

  void fetch(const Block& block, Lists& lists) override {
    host_->fetch(on_host(block), on_host(lists));
  }

  void read_cutoffs(const Block& block, Lists& lists) override {
    host_->read_cutoffs(on_host(block), on_host(lists));
  }

  void compare(const Join& join, const Band& band, const Stage& stage) override {
    const device::Buffer none;
    const auto& a = static_cast<const HybridBlock&>(join.a);
    const auto& b = static_cast<const HybridBlock&>(join.b);
    const auto& of_a = static_cast<const HybridLists&>(join.of_a);
    const auto* of_b = static_cast<const HybridLists*>(join.of_b);
    const Join host_join{on_host(a), on_host(of_a), on_host(b),
                         of_b != nullptr ? &on_host(*of_b) : nullptr};
    tally.multiplied_pairs += tiles_in(band.patches) * kTilePairs * (of_b != nullptr ? 2 : 1);
    Backlog backlog;
    set_runs(band.patches, kBranchLeaves, backlog.runs);
    for (backlog.start(); !backlog.is_empty();) {
      const Stopwatch stopwatch;
      send_demands(of_a);
      if (of_b != nullptr && of_b != &of_a) send_demands(*of_b);
      const Backlog::Round& next = filter_.next_round(backlog, false);
      const Round round = send_runs(*queue_, runs_, next.runs, join);
      const HitCounts counts =
          filter_.run(*queue_, round, {a.sketches, of_a.demands},
                      {b.sketches, of_b != nullptr ? of_b->demands : none}, runs_, none, tally);
      if (counts.fullness <= 1) {
        rescore(host_join, round, counts);
        backlog.finish_round();
      }
      filter_.sizer(false).learn(next.tiles, counts.fullness, stopwatch.seconds());
      stage.report(backlog.share_done());
    }
  }

 private:
  void send_demands(const HybridLists& lists) const {
    const auto& latest = static_cast<const cpu::CpuLists&>(*lists.on_host);
    Array<Demand> demands(lists.demands.bytes / sizeof(Demand));
    for (std::int64_t row = 0; row < std::ssize(demands); ++row) demands[row] = latest.demand(row);
    queue_->write(lists.demands, demands.data(), lists.demands.bytes);
  }

  void rescore(const Join& join, const Round& round, const HitCounts& counts) {
    if (counts.total == 0) return;
    const std::vector<std::uint32_t>& sizes = counts.by_segment;
    Array<Hit> hits((sizes.size() - 1) * counts.capacity + sizes.back());
    queue_->read(filter_.hits, hits.data(), hits.size() * sizeof(Hit));
    std::atomic<std::int64_t> candidates = 0;
    parallel_each(std::ssize(sizes), 1, [&](std::int64_t segment) {
      cpu::Scorer scorer(host_plan_, cpu::kernels_named(""), join);
      for (const Hit& hit : std::span(hits).subspan(segment * counts.capacity, sizes[segment])) {
        if (!is_empty(scorer.a.bounds[hit.a]) && !is_empty(scorer.b.bounds[hit.b]) &&
            !is_mirrored(round, hit.a, hit.b))
          scorer.consider(hit.a, hit.b, hit.product);
      }
      scorer.flush();
      candidates += scorer.tally.candidates;
    });
    tally.candidates += candidates;
  }

  const Context& context_;
  const Plan& host_plan_;
  std::unique_ptr<Workspace> host_;
  Filter filter_;
  device::Buffer runs_;
  std::shared_ptr<device::Queue> queue_;
};

class HybridWorker final : public Worker {
 public:
  explicit HybridWorker(Context context)
      : context_(std::move(context)),
        host_plan_{.route = context_.plan.route == Route::bits ? Route::bits : Route::exact,
                   .order = context_.plan.order,
                   .is_sparse = context_.plan.is_sparse,
                   .space = context_.plan.space,
                   .sketch_width = context_.plan.sketch_width},
        host_(cpu::make_worker(host_plan_, cpu::kernels_named(""), host_meter_)) {}

  Preferences preferences(double pairs) const override {
    const std::size_t fixed = Filter::fixed_bytes(context_);
    // Every round brings the whole buffer over, and sends all demands back.
    const std::int64_t hits = std::min(Filter::best_capacity(pairs), 64 * kTilePairs);
    return {.block_rows = 1 << 16,
            .least_workspace = fixed + kTilePairs * kBytesPerHit,
            .best_workspace = fixed + hits * kBytesPerHit};
  }

  Footprint footprint(const Slice& /*leaf*/, int list_size) const override {
    return sketches_footprint(context_.plan) +
           buffer_of(list_size > 0 ? kLeafRows * sizeof(Demand) : 0);
  }

  std::unique_ptr<Block> load(const Slice& slice) const override {
    auto block = std::make_unique<HybridBlock>();
    block->slice = slice;
    block->on_host = host_->load(slice);
    const std::shared_ptr<device::Queue> queue = context_.kernels->borrow_queue();
    block->sketches = upload_sketches(context_, *queue, slice,
                                      static_cast<cpu::CpuBlock&>(*block->on_host).bounds);
    queue->finish();
    return block;
  }

  std::unique_ptr<Workspace> start(std::size_t bytes) const override {
    const std::size_t hits = (bytes - Filter::fixed_bytes(context_)) / kBytesPerHit;
    return std::make_unique<HybridWorkspace>(context_, host_plan_, host_->start(0), hits);
  }

 private:
  static constexpr std::size_t kBytesPerHit = sizeof(Hit) + sizeof(TileRun) / kHitsPerRun;

  Context context_;
  Plan host_plan_;          // It only gives pairs their keys, with the device's bounds.
  MemoryMeter host_meter_;  // The budget is the device's.
  std::unique_ptr<Worker> host_;
};

}  // namespace

std::unique_ptr<Worker> make_hybrid_worker(const Plan& plan, device::Device& device,
                                           std::unique_ptr<Kernels> kernels, MemoryMeter& meter) {
  return std::make_unique<HybridWorker>(Context{plan, device, std::move(kernels), meter});
}

}  // namespace nearkin::gpu
