// The executor for a device without float64. Values and lists stay with a CPU executor, and the
// device gets sketches and demands, and gives back hits.

#include <atomic>

#include "backends/cpu/blocks.hpp"
#include "backends/cpu/executor.hpp"
#include "backends/gpu/executor.hpp"
#include "backends/gpu/filter.hpp"
#include "backends/gpu/sketches.hpp"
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

Plan without_sketches(Plan plan) {
  plan.route = Route::exact;
  plan.sketch_width = 0;
  plan.is_clustered = false;
  return plan;
}

class HybridExecutor final : public Executor {
 public:
  explicit HybridExecutor(Context context)
      : context_(std::move(context)),
        host_plan_(without_sketches(context_.plan)),
        host_kernels_(cpu::kernels_named("")),
        host_(cpu::make_executor(host_plan_, host_kernels_, host_meter_)) {}

  Appetite appetite(double pairs) const override {
    const std::size_t fixed = Filter::fixed_bytes(context_);
    // Every round brings the whole buffer over, and sends all demands back.
    const std::int64_t hits = std::min(Filter::best_capacity(pairs), 64 * kTilePairs);
    return {.block_rows = 1 << 16,
            .least_workspace = fixed + kTilePairs * sizeof(Hit),
            .best_workspace = fixed + hits * sizeof(Hit)};
  }

  Footprint footprint(const Slice& /*panel*/, int list_size) const override {
    const std::size_t demands = list_size > 0 ? kPanelRows * sizeof(Demand) : 0;
    return sketches_footprint(context_.plan) + Footprint{demands, demands};
  }

  std::shared_ptr<void> reserve(std::size_t workspace_bytes) override {
    const std::size_t hits = (workspace_bytes - Filter::fixed_bytes(context_)) / sizeof(Hit);
    auto workspace = std::make_shared<Workspace>(Filter(context_, static_cast<std::int64_t>(hits)),
                                                 context_.kernels->borrow_queue());
    workspace_ = workspace.get();
    return workspace;
  }

  std::unique_ptr<Block> load(const Slice& slice) override {
    auto block = std::make_unique<HybridBlock>();
    block->slice = slice;
    block->on_host = host_->load(slice);
    const std::shared_ptr<device::Queue> queue = context_.kernels->borrow_queue();
    block->sketches = upload_sketches(context_, *queue, slice,
                                      static_cast<cpu::CpuBlock&>(*block->on_host).bounds);
    queue->finish();
    return block;
  }

  std::unique_ptr<Lists> open(const Block& block, Store& store, bool is_new) override {
    const auto& hybrid = static_cast<const HybridBlock&>(block);
    auto lists = std::make_unique<HybridLists>();
    lists->store = &store;
    lists->on_host = host_->open(*hybrid.on_host, store, is_new);
    lists->demands =
        context_.allocate(hybrid.sketches.bounds.bytes / sizeof(RowBound) * sizeof(Demand));
    return lists;
  }

  void join(const Join& join, Monitor& monitor, Tally& tally) override {
    static const device::Buffer kNoDemands;
    const auto& a = static_cast<const HybridBlock&>(join.a);
    const auto& b = static_cast<const HybridBlock&>(join.b);
    const auto& of_a = static_cast<const HybridLists&>(join.of_a);
    const auto* of_b = static_cast<const HybridLists*>(join.of_b);
    const Join on_host{*a.on_host, *of_a.on_host, *b.on_host,
                       of_b != nullptr ? of_b->on_host.get() : nullptr};
    auto& [filter, queue] = *workspace_;
    for (Sweep sweep(join); sweep.next_band();) {
      while (const std::optional<Round> round = sweep.next_round(filter.pace.most_tiles())) {
        const Stopwatch stopwatch;
        send_demands(of_a);
        if (of_b != nullptr && of_b != &of_a) send_demands(*of_b);
        const Segments segments =
            filter.run(*queue, *round, {a.sketches, of_a.demands},
                       {b.sketches, of_b != nullptr ? of_b->demands : kNoDemands}, tally);
        segments.fullness() > 1 ? sweep.put_back(*round)
                                : rescore(on_host, *round, segments, tally);
        filter.pace.learn(*round, segments.fullness(), stopwatch.seconds());
        monitor.report(sweep.share_done());
      }
    }
  }

  void fetch(const Block& /*block*/, Lists& /*lists*/) override {}

 private:
  using Workspace = std::pair<Filter, std::shared_ptr<device::Queue>>;

  void send_demands(const HybridLists& lists) const {
    const auto& on_host = static_cast<const cpu::CpuLists&>(*lists.on_host);
    Array<Demand> demands(lists.demands.bytes / sizeof(Demand));
    for (std::int64_t row = 0; row < std::ssize(demands); ++row) demands[row] = on_host.demand(row);
    workspace_->second->write(lists.demands, demands.data(), lists.demands.bytes);
  }

  void rescore(const Join& on_host, const Round& round, const Segments& segments,
               Tally& tally) const {
    if (segments.total == 0) return;
    Array<Hit> hits((segments.counts.size() - 1) * segments.capacity + segments.counts.back());
    workspace_->second->read(workspace_->first.hits, hits.data(), hits.size() * sizeof(Hit));
    std::atomic<std::int64_t> candidates = 0;
    parallel_for(std::ssize(segments.counts), 1, [&](std::int64_t segment, std::int64_t /*end*/) {
      cpu::Scorer scorer(host_plan_, host_kernels_, on_host);
      for (const Hit& hit :
           std::span(hits).subspan(segment * segments.capacity, segments.counts[segment])) {
        if (!is_in_round(round, hit.a, hit.b)) continue;
        // Within a block, the scorer wants the lower row first.
        const bool is_swapped = round.is_diagonal != 0 && hit.a > hit.b;
        scorer.consider(is_swapped ? hit.b : hit.a, is_swapped ? hit.a : hit.b, hit.product);
      }
      scorer.flush();
      candidates += scorer.tally.candidates;
    });
    tally.candidates += candidates;
  }

  Context context_;
  Plan host_plan_;
  MemoryMeter host_meter_;  // The budget is the device's.
  const cpu::Kernels& host_kernels_;
  std::unique_ptr<Executor> host_;
  Workspace* workspace_ = nullptr;
};

}  // namespace

std::unique_ptr<Executor> make_hybrid_executor(const Plan& plan, device::Device& device,
                                               std::unique_ptr<Kernels> kernels,
                                               MemoryMeter& meter) {
  return std::make_unique<HybridExecutor>(Context{plan, device, std::move(kernels), meter});
}

}  // namespace nearkin::gpu
