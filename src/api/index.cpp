// `Index`: a corpus that is built and loaded once, and then searched by any number of jobs.

#include "api/call.hpp"
#include "nearkin/graph.hpp"
#include "platform/turns.hpp"

namespace nearkin {
namespace {

// Enough for the k that most searches ask for.
constexpr std::int64_t kUsualCopies = 256;

struct Built {
  std::unique_ptr<const Setup> setup;
  Corpus corpus;
  std::int64_t kept_copies;
};

// What a search works on. It never changes, so the search needs no lock once it has one.
struct Snapshot {
  std::shared_ptr<const Built> built;
  LoadedBlocks loaded = {};  // None if there was no room.
};

}  // namespace

class Index::State {
 public:
  State(Matrix matrix, const Options& options) : rows(std::move(matrix)), options_(options) {
    refuse_graph_options(options);
    if (!options.checkpoint.empty())
      throw UsageError("an index takes no checkpoint; a single search does");
    check_view(rows, "the data");
    goal_ = part_request(rows.rows(), options).goal;
    latest_ =
        Call(options_, search_options(options)).run([&] { return load(build(kUsualCopies)); });
    options_.progress = nullptr;
  }

  const Matrix rows;

  Neighbors search(const MatrixView& queries, const SearchOptions& search,
                   const OutputView* output) {
    check_view(queries, "the queries");
    check_widths(rows, queries);
    const Request request = search_request(rows.rows(), options_.metric, search);
    Call call(options_, search, output);
    return call.run([&] {
      // A job on a device, or within a budget, may need all the memory that there is.
      const bool is_alone =
          options_.memory != 0 || !latest()->built->setup->target().capabilities.is_host;
      const std::shared_ptr<void> turn = is_alone ? searches_.take() : nullptr;
      std::shared_ptr<const Snapshot> snapshot = snapshot_for(request);
      const std::shared_ptr<const Built> built = snapshot->built;
      const Setup& setup = *built->setup;
      const Corpus asking =
          setup.build(setup.check({.matrix = queries, .is_queries = true, .kept_copies = 1}));
      Job job{.a = {asking}, .b = built->corpus, .goal = request.goal};
      if (!snapshot->loaded.blocks.empty()) {
        try {
          job.loaded_b = &snapshot->loaded;
          return call.answer(setup, job, request, 0).first;
        } catch (const ResultTooLarge&) {
          throw;
        } catch (const OutOfMemory&) {
          // The loaded blocks only save time, so they go first.
          job.loaded_b = nullptr;
          snapshot = publish(std::make_shared<Snapshot>(Snapshot{built}));
        }
      }
      return call.answer(setup, job, request, 0).first;
    });
  }

 private:
  std::shared_ptr<const Built> build(std::int64_t kept_copies) const {
    // Any number of searches may follow, so whatever would pay for many queries is made.
    const JobShape shape{
        .goal = goal_,
        .queries = std::max(rows.rows() / 16, std::min(rows.rows(), std::int64_t{32}))};
    auto [setup, checked] =
        Setup::set_up({.matrix = rows, .kept_copies = kept_copies}, options_, shape);
    Corpus corpus = setup->build(std::move(checked));
    return std::make_shared<Built>(Built{std::move(setup), std::move(corpus), kept_copies});
  }

  static std::shared_ptr<const Snapshot> load(const std::shared_ptr<const Built>& built) {
    return std::make_shared<Snapshot>(
        Snapshot{built, load_corpus(built->setup->resources(), built->corpus)});
  }

  // The latest, unless this search needs more copies. A failure leaves that as it
  // is.
  std::shared_ptr<const Snapshot> snapshot_for(const Request& request) {
    std::shared_ptr<const Snapshot> snapshot = latest();
    const std::shared_ptr<const Built> built = snapshot->built;
    const Corpus& corpus = built->corpus;
    const bool lacks_copies =
        request.kept_copies() > built->kept_copies && corpus.repeated_rows >= built->kept_copies;
    if (!lacks_copies) return snapshot->loaded.blocks.empty() ? publish(load(built)) : snapshot;
    snapshot = publish(std::make_shared<Snapshot>(Snapshot{built}));  // This frees its blocks.
    return publish(load(build(kEveryCopy)));
  }

  std::shared_ptr<const Snapshot> latest() {
    const std::shared_ptr<void> turn = access_.take();
    return latest_;
  }

  std::shared_ptr<const Snapshot> publish(const std::shared_ptr<const Snapshot>& snapshot) {
    std::shared_ptr<const Snapshot> earlier = snapshot;
    const std::shared_ptr<void> turn = access_.take();
    std::swap(latest_, earlier);
    return snapshot;
  }

  Options options_;
  Goal goal_;
  Turns searches_;
  Turns access_;  // To `latest_`.
  std::shared_ptr<const Snapshot> latest_;
};

Index::Index(Matrix corpus, const Options& options)
    : state_(std::make_shared<State>(std::move(corpus), options)) {}

Index::Index(const MatrixView& corpus, const Options& options)
    : Index(Matrix(corpus, nullptr), options) {}

Neighbors Index::search(const MatrixView& queries, const SearchOptions& options) const {
  return state_->search(queries, options, nullptr);
}

Stats Index::search(const MatrixView& queries, const SearchOptions& options,
                    const OutputView& output) const {
  return state_->search(queries, options, &output).stats;
}

std::int64_t Index::rows() const { return state_->rows.rows(); }
std::int64_t Index::columns() const { return state_->rows.columns(); }

}  // namespace nearkin
