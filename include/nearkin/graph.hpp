#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <stop_token>
#include <string>
#include <string_view>

#include "nearkin/array.hpp"
#include "nearkin/devices.hpp"
#include "nearkin/matrix.hpp"
#include "nearkin/metric.hpp"

namespace nearkin {

/// How pairs of rows are ruled out. Every route gives the same bytes.
enum class Route : std::uint8_t {
  automatic,
  /// Products of rows rounded to 8 bits, or for `manhattan` their differences.
  quantized,
  /// Products of sparse rows folded into a few 8-bit buckets.
  folded,
  /// An inverted index over sparse rows, on the CPU.
  inverted,
  /// Every pair in float64.
  exact,
  /// A tree of boxes, for rows of at most 8 columns.
  boxes,
  /// Counts of the columns that rows of 0 and 1 share.
  bits,
};

const char* name_of(Route route);
/// Throws `UsageError`, listing the names, for one that does not exist.
Route parse_route(std::string_view name);

/// Receives the share of the work that is done, from 0 to 1, on the calling thread.
using ProgressFunction = std::function<void(double)>;

struct Options {
  /// Neighbours per row. Unset, it is 5, or with a `radius` every row within that.
  std::optional<std::int64_t> k = {};
  Metric metric = Metric::euclidean;
  /// Only neighbours at this distance or less; for `dot`, with this product or more.
  std::optional<double> radius = {};
  /// A label per row. Rows with one label are not neighbours. A search also needs `query_groups`.
  std::span<const std::int64_t> groups = {};
  /// Graphs only: each row lists itself first, at 0, and that counts toward k.
  bool include_self = false;
  Backend backend = Backend::automatic;
  int device = 0;
  /// 0 uses every core that the process may use.
  int threads = 0;
  /// Working memory in bytes: the device's, or on the CPU what is used beyond input and result.
  /// 0 allows most of what is free.
  std::size_t memory = 0;
  /// Graphs and searches save their progress in this folder, and go on from what it holds.
  std::filesystem::path checkpoint = {};
  ProgressFunction progress = {};
  /// A stop request ends the job with `Interrupted`.
  std::stop_token stop = {};
  /// Forces one of `DeviceInfo::kernels`.
  std::string kernel = {};
  Route route = Route::automatic;
  /// Forces the number of buckets on the folded route; a multiple of 64.
  int fold_width = 0;
  /// Lowers the size of the largest single device buffer, in bytes.
  std::size_t max_allocation = 0;
  /// The least time between two saves of a checkpoint. It grows if saving is slow, unless it is 0.
  double checkpoint_seconds = 10;
  /// In place of `radius`, where the distance is 1 less a similarity: only neighbours at least this
  /// similar. The similarity itself is compared, so 4 of 5 meet 0.8. Distances are still reported.
  std::optional<double> min_similarity = {};
  /// Searches only: a label per query. A query gets no neighbour that has its label in `groups`.
  std::span<const std::int64_t> query_groups = {};
  /// Each value of the data and of the queries is a byte that holds eight columns, high bit first.
  bool packed = false;
};

/// What may differ between the searches of one `Index`. The fields are those of `Options`.
struct SearchOptions {
  std::optional<std::int64_t> k = {};
  std::optional<double> radius = {};
  ProgressFunction progress = {};
  std::stop_token stop = {};
  std::optional<double> min_similarity = {};
  std::span<const std::int64_t> query_groups = {};
  /// A byte for each row of the index. Only rows whose byte is not 0 can be neighbours.
  std::optional<std::span<const std::uint8_t>> allow = {};
};

struct AddOptions {
  /// A label for each added row, if the index has groups.
  std::span<const std::int64_t> groups = {};
  std::stop_token stop = {};
};

struct Stats {
  Backend backend = Backend::cpu;
  std::string device;
  std::string kernel;
  Route route = Route::exact;
  /// Bytes in a row's sketch, or 0 on a route without sketches.
  int sketch_width = 0;
  std::int64_t block_rows = 0;
  /// Pairs that the filter passed and that were computed one by one in float64, per row.
  double candidates_per_row = 0;
  /// Pairs computed by the tiled exact kernel, per row.
  double tiled_pairs_per_row = 0;
  /// The share of all pairs that were compared at all. The others were ruled out many at a time.
  double multiplied_share = 0;
  /// Of the rows that got neighbours: those that are all zero, and those equal to an earlier one.
  std::int64_t empty_rows = 0;
  std::int64_t repeated_rows = 0;
  /// The most that was in use of what `Options::memory` limits.
  std::size_t peak_memory_bytes = 0;
  /// Creating the device context and compiling kernels.
  double startup_seconds = 0;
  /// Everything else, from the matrix in memory to the result in memory.
  double compute_seconds = 0;
  /// The part of that spent in the 8-bit filter on a GPU.
  double filter_seconds = 0;
};

/// Each row's neighbours, by rising (distance, row index); for `dot`, by falling product.
struct Neighbors {
  std::int64_t rows = 0;
  /// The rows that the indices point into.
  std::int64_t corpus_rows = 0;
  /// The length of every list, or unset after a radius search.
  std::optional<std::int64_t> k;
  Metric metric = Metric::euclidean;
  /// Row i has the entries from `offsets[i]` up to `offsets[i + 1]`.
  Array<std::int64_t> offsets;
  Array<std::int64_t> indices;
  Array<double> distances;
  Stats stats;

  std::span<const std::int64_t> neighbors_of(std::int64_t row) const {
    return {indices.data() + offsets[row], indices.data() + offsets[row + 1]};
  }
  std::span<const double> distances_of(std::int64_t row) const {
    return {distances.data() + offsets[row], distances.data() + offsets[row + 1]};
  }
};

/// The caller's two rows x k tables, on the host or a CUDA device.
struct OutputView {
  std::int64_t* indices = nullptr;
  double* distances = nullptr;
  Location location = {};
};

/// Each row's nearest other rows.
Neighbors knn_graph(const MatrixView& data, const Options& options = {});
Stats knn_graph(const MatrixView& data, const Options& options, const OutputView& output);

/// Each query's nearest rows of `corpus`.
Neighbors search(const MatrixView& corpus, const MatrixView& queries, const Options& options = {});
Stats search(const MatrixView& corpus, const MatrixView& queries, const Options& options,
             const OutputView& output);

/// Rows that are prepared once, for many searches. Any number of threads may search it and add to
/// it at once; only within `Options::memory` do they take turns. Its copies are the same index.
class Index {
 public:
  /// Keeps `corpus` alive. Of `options`, the fields of `SearchOptions` serve only the preparation.
  explicit Index(Matrix corpus, const Options& options = {});
  /// The memory of `corpus` must outlive the index.
  explicit Index(const MatrixView& corpus, const Options& options = {});

  Neighbors search(const MatrixView& queries, const SearchOptions& options = {}) const;
  Stats search(const MatrixView& queries, const SearchOptions& options,
               const OutputView& output) const;

  /// Appends a copy of `rows`, which are dense or sparse as the earlier ones are. An index of no
  /// rows and no columns takes any width. A running search does not see them, and a failure adds
  /// nothing.
  void add(const MatrixView& rows, const AddOptions& options = {});

  std::int64_t rows() const;
  std::int64_t columns() const;
  /// All its rows, on the host, and their labels. They make an equal index.
  Matrix data() const;
  Array<std::int64_t> groups() const;

 private:
  class State;
  std::shared_ptr<State> state_;
};

/// One of the row blocks that a distributed job is cut into.
struct Part {
  MatrixView rows;
  /// A label per row, or none.
  std::span<const std::int64_t> groups = {};
  /// For each row, the k-th distance found so far, or none. Farther rows are left out. A row
  /// without k neighbours yet has infinity, which for `dot` is negative.
  std::span<const double> thresholds = {};
  /// What `join_within` gave for these rows, or none. It saves time, and changes no result.
  std::span<const int> positions = {};
  /// What `prepare_part` gave for these rows, or nothing. It serves as `positions` do.
  std::span<const std::byte> prepared = {};
};

/// The order that each join would otherwise find for `part`, as bytes that any process of the same
/// build can use. They take 4 bytes a row. There are none for sparse rows or others that need no
/// order, on a device, or with `Options::memory`.
Array<std::byte> prepare_part(const Part& part, const Options& options);

/// The pieces of a distributed job. Their lists are ragged, with at most k entries, and indices
/// count from the start of the other part. `Options::groups` and `include_self` do not apply.
///
/// The neighbours that the rows of `part` have among each other. `positions` gets each row's
/// position in an order that keeps near rows together, or nothing if the join had no use for one.
Neighbors join_within(const Part& part, const Options& options, Array<int>* positions = nullptr);
/// Those that `a` has in `b`, and that `b` has in `a`, from one pass over the pairs.
std::pair<Neighbors, Neighbors> join_between(const Part& a, const Part& b, const Options& options);
/// Those that `queries` has in `corpus`.
Neighbors join_search(const Part& queries, const MatrixView& corpus, const Options& options);

/// Starts the device that a large job with these options would use, so that a caller can do that
/// on another thread while it reads its input. Failures are left for the job to report.
void warm_up(const Options& options) noexcept;

}  // namespace nearkin
