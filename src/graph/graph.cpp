// The public functions of nearkin/graph.hpp.

#include "nearkin/graph.hpp"

#include <bit>
#include <chrono>
#include <map>
#include <mutex>
#include <new>

#include "graph/collect.hpp"
#include "graph/engine.hpp"
#include "graph/request.hpp"
#include "platform/parallel.hpp"
#include "platform/stop.hpp"

namespace nearkin {
namespace {

// One public call: its threads, its clock, its progress, and the way its results go out.
class Call {
 public:
  Call(const Options& options, const SearchOptions& search, const OutputView* output = nullptr)
      : monitor(search.progress, search.stop),
        stop_(search.stop),
        options_(options),
        output_(output) {
    check_fold_width(options.fold_width);
    if (output == nullptr) return;
    if (search.radius) throw UsageError("a radius search is ragged, so it cannot fill two tables");
    if (output->indices == nullptr || output->distances == nullptr)
      throw UsageError("an output table is null");
    if (output->location.memory == Memory::opencl)
      throw UsageError("results cannot go to OpenCL memory");
  }

  Monitor monitor;

  template <class Work>
  auto run(const Work& work) {
    decltype(work()) result;
    try {
      const StopScope scope(stop_);
      monitor.check();
      with_threads(options_.threads, [&] { result = work(); });
    } catch (const std::bad_alloc&) {
      throw OutOfMemory("the host has too little memory for this job");
    }
    return result;
  }

  Neighbors collect(const Side& side, const Side& other, Store& store, const Request& request) {
    return nearkin::collect(side, other.rows.count, store, request, options_, monitor, output_);
  }

  // The result for the side that asked, with the call's statistics.
  Neighbors finish(const Side& side, const Engine& engine, const Found& found,
                   const Request& request, double startup_seconds) {
    Neighbors result = collect(side, engine.corpus(), *found.of_a, request);
    result.stats = found.stats;
    result.stats.startup_seconds = startup_seconds;
    result.stats.compute_seconds = stopwatch_.seconds() - startup_seconds;
    monitor.begin_stage(1, 1);
    return result;
  }

 private:
  std::stop_token stop_;
  const Options& options_;
  const OutputView* output_;
  Stopwatch stopwatch_;
};

// Equal rows can stand in for each other only if they share both group and threshold.
class CopyLabels {
 public:
  explicit CopyLabels(const Part& part) : groups_(part.groups), labels_(part.thresholds.size()) {
    std::map<std::pair<std::int64_t, double>, std::int64_t> numbers;
    for (std::size_t row = 0; row < labels_.size(); ++row) {
      const double threshold = part.thresholds[row];
      labels_[row] = groups_.empty()
                         ? std::bit_cast<std::int64_t>(threshold)
                         : numbers.try_emplace({groups_[row], threshold}, row).first->second;
    }
  }

  std::span<const std::int64_t> get() const { return labels_.empty() ? groups_ : labels_; }

 private:
  std::span<const std::int64_t> groups_;
  Array<std::int64_t> labels_;
};

Neighbors run_graph(const Part& part, const Options& options, const Request& request,
                    const OutputView* output, Array<int>* positions = nullptr) {
  Call call(options, search_options(options), output);
  return call.run([&] {
    Engine engine(part.rows, options,
                  {.goal = request.goal,
                   .queries = rows_of(part.rows),
                   .is_graph = true,
                   .kept_copies = request.kept_copies(),
                   .groups = part.groups,
                   .copy_labels = CopyLabels(part).get(),
                   .positions = part.positions,
                   .prepared = part.prepared});
    const Side& side = engine.corpus();
    if (positions != nullptr) *positions = side.is_clustered ? side.positions : Array<int>();
    set_labels({{&engine.corpus(), part.groups}});
    const Found found =
        engine.find({engine.corpus(), part.thresholds}, {}, request.goal, call.monitor);
    return call.finish(side, engine, found, request, engine.startup_seconds());
  });
}

Neighbors run_search(const Part& queries, const MatrixView& corpus, const Options& options,
                     const Request& request) {
  Call call(options, search_options(options));
  return call.run([&] {
    Engine engine(corpus, options,
                  {.goal = request.goal,
                   .queries = rows_of(queries.rows),
                   .kept_copies = request.kept_copies(),
                   .least_columns = columns_of(queries.rows)});
    Side side = engine.prepare_queries(queries, CopyLabels(queries).get(), 1);
    const Found found = engine.find({side, queries.thresholds}, {}, request.goal, call.monitor);
    return call.finish(side, engine, found, request, engine.startup_seconds());
  });
}

Neighbors run_whole_graph(const MatrixView& data, const Options& options,
                          const OutputView* output) {
  check_view(data, "the data");
  return run_graph({data, options.groups}, options, graph_request(rows_of(data), options), output);
}

// A part has no checkpoint of its own, and the caller adds each row itself.
Options for_part(Options options) {
  options.checkpoint.clear();
  options.include_self = false;
  return options;
}

}  // namespace

Neighbors knn_graph(const MatrixView& data, const Options& options) {
  return run_whole_graph(data, options, nullptr);
}

Stats knn_graph(const MatrixView& data, const Options& options, const OutputView& output) {
  return run_whole_graph(data, options, &output).stats;
}

Neighbors search(const MatrixView& corpus, const MatrixView& queries, const Options& options) {
  refuse_graph_options(options);
  check_view(corpus, "the data");
  check_view(queries, "the queries");
  return run_search({queries}, corpus, options,
                    search_request(rows_of(corpus), options.metric, search_options(options)));
}

Array<std::byte> prepare_part(const Part& part, const Options& options) {
  check_part(part, "the data");
  const Request request = part_request(rows_of(part.rows), options);
  const Options own_options = for_part(options);
  return Call(own_options, search_options(options)).run([&] {
    return Engine::prepare(part.rows, own_options,
                           {.goal = request.goal,
                            .queries = rows_of(part.rows),
                            .is_graph = true,
                            .kept_copies = request.kept_copies(),
                            .groups = part.groups,
                            .positions = part.positions});
  });
}

Neighbors join_within(const Part& part, const Options& options, Array<int>* positions) {
  check_part(part, "the data");
  return run_graph(part, for_part(options), part_request(rows_of(part.rows), options), nullptr,
                   positions);
}

Neighbors join_search(const Part& queries, const MatrixView& corpus, const Options& options) {
  check_part(queries, "the queries");
  check_view(corpus, "the data");
  return run_search(queries, corpus, for_part(options), part_request(rows_of(corpus), options));
}

std::pair<Neighbors, Neighbors> join_between(const Part& a, const Part& b, const Options& options) {
  check_part(a, "the first part");
  check_part(b, "the second part");
  if (a.groups.empty() != b.groups.empty() && rows_of(a.rows) > 0 && rows_of(b.rows) > 0) {
    throw UsageError("either both parts have groups, or neither has");
  }
  const Request request = part_request(std::max(rows_of(a.rows), rows_of(b.rows)), options);
  const Options own_options = for_part(options);
  Call call(own_options, search_options(options));
  return call.run([&] {
    Engine engine(b.rows, own_options,
                  {.goal = request.goal,
                   .queries = rows_of(a.rows),
                   .kept_copies = request.kept_copies(),
                   .least_columns = columns_of(a.rows),
                   .groups = b.groups,
                   .copy_labels = CopyLabels(b).get(),
                   .positions = b.positions,
                   .prepared = b.prepared});
    Side side = engine.prepare_queries(a, CopyLabels(a).get(), request.kept_copies());
    set_labels({{&side, a.groups}, {&engine.corpus(), b.groups}});
    const Found found = engine.find({side, a.thresholds}, b.thresholds, request.goal, call.monitor);
    Neighbors of_b = call.collect(engine.corpus(), side, *found.of_b, request);
    Neighbors of_a = call.finish(side, engine, found, request, engine.startup_seconds());
    of_b.stats = of_a.stats;
    return std::pair(std::move(of_a), std::move(of_b));
  });
}

class Index::State {
 public:
  State(Matrix matrix, const Options& options) : corpus(std::move(matrix)), options_(options) {
    refuse_graph_options(options);
    if (!options.checkpoint.empty())
      throw UsageError("an index takes no checkpoint; a single search does");
    check_view(corpus, "the data");
    purpose_ = {.goal = part_request(corpus.rows(), options).goal,
                .queries = std::max<std::int64_t>(corpus.rows() / 16, 1),
                .kept_copies = kUsualCopies};
    Call(options_, search_options(options)).run([&] { return prepare(); });
    options_.progress = nullptr;
  }

  const Matrix corpus;

  // Searches take turns, since each uses every thread or the whole device.
  Neighbors search(const MatrixView& queries, const SearchOptions& search,
                   const OutputView* output) {
    check_view(queries, "the queries");
    const Request request = search_request(corpus.rows(), options_.metric, search);
    std::unique_lock lock(mutex_, std::defer_lock);
    while (!lock.try_lock_for(std::chrono::milliseconds(50))) {
      if (search.stop.stop_requested()) throw Interrupted();
    }
    Call call(options_, search, output);
    return call.run([&] {
      const double startup_seconds = adapt(queries, request) ? prepare() : 0;
      Side side = engine_->prepare_queries({queries}, {}, 1);
      engine_->keep_loaded();
      const Found found = engine_->find({side}, {}, request.goal, call.monitor);
      return call.finish(side, *engine_, found, request, startup_seconds);
    });
  }

 private:
  // Enough for the k that most searches ask for.
  static constexpr std::int64_t kUsualCopies = 256;

  // Returns the seconds of startup.
  double prepare() {
    engine_.reset();
    engine_ = std::make_unique<Engine>(corpus, options_, purpose_);
    engine_->keep_loaded();
    return engine_->startup_seconds();
  }

  // Whether the corpus has to be prepared again for this search.
  bool adapt(const MatrixView& queries, const Request& request) {
    if (!engine_) return true;
    const Side& prepared = engine_->corpus();
    const bool lacks_copies =
        request.kept_copies() > purpose_.kept_copies && prepared.size() < corpus.rows();
    if (lacks_copies) purpose_.kept_copies = kEveryCopy;
    // Columns of zeros change a correlation, and no other metric.
    const std::int64_t columns = std::max(corpus.columns(), columns_of(queries));
    const bool needs_other_width = corpus.is_sparse() && columns != prepared.rows.columns &&
                                   options_.metric == Metric::correlation;
    if (needs_other_width) purpose_.least_columns = columns;
    return lacks_copies || needs_other_width;
  }

  Options options_;
  Purpose purpose_;
  std::timed_mutex mutex_;
  std::unique_ptr<Engine> engine_;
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

std::int64_t Index::rows() const { return state_->corpus.rows(); }
std::int64_t Index::columns() const { return state_->corpus.columns(); }

}  // namespace nearkin
