// Chooses how a job's pairs are ruled out. A plan is made once, from the shape, a sample and what
// the device can do. It holds for any rows that come later; a poor one costs time, never answers.
#pragma once

#include <vector>

#include "corpus/sample.hpp"
#include "corpus/survey.hpp"
#include "math/bound.h"
#include "nearkin/graph.hpp"

namespace nearkin {

// Which neighbours each row is to get.
struct Goal {
  std::int64_t k = 0;  // 0: every row within the limit.
  double limit = 0;    // The largest key; infinite without a radius.

  bool is_capped() const { return k > 0; }
};

// What a back end can do with one of its kernels.
struct Capabilities {
  // Whether the host's memory is its working memory. If so, it is slow enough beside the host that
  // an order by cluster and tests of single tiles always pay.
  bool is_host = true;
  // Without float64 it can only filter, and leaves the routes that have no filter to the CPU.
  bool has_float64 = true;
  bool has_projections = true;
  bool gains_from_short_sums = false;
  // Whether its filter first tries the least limits of adjacent rows. That order slows `mma`.
  bool gains_from_sorted_norms = false;
  Route sparse_route = Route::inverted;  // Or `folded`.
  int width_step = 4;                    // Sketches are padded to a multiple of this.
  int strip_rows = kLeafRows;            // It gains from an order down to so many rows.
  // The filter kernel's speed, relative to the best one on a device of its kind.
  double product_speed = 1;
};

// How rows are put in order. Any order but `size` gives the tree boxes.
enum class Order : std::uint8_t { size, cluster, columns };

class Projection;

struct Plan {
  Route route = Route::exact;
  Order order = Order::size;
  bool is_sparse = false;
  bool has_groups = false;
  Space space{};
  int sketch_width = 0;
  std::vector<double> centre = {};  // Taken off dense rows' coordinates, unless empty.
  std::vector<int> buckets = {};    // By column id, on the folded route.
  // Whether `mix_row` is applied to dense rows before they are rounded.
  bool is_mixed = false;
  // Whether sketches take steps so coarse that they stay within the norms of a short sum.
  bool has_short_sums = false;
  // Whether the rows of each leaf go by their norms, where the host surveys them.
  bool has_sorted_norms = false;
  // If set, narrow sketches are tested before those of whole rows.
  std::shared_ptr<const Projection> projection = {};

  bool has_filter() const { return route != Route::exact && route != Route::boxes; }
  // Whether exact keys are computed a pair at a time, and not for many as sums over columns.
  bool is_pairwise() const { return is_sparse || has(space.metric, kSphere); }
  // Whether nodes are tested along the axes between the centres of their sketches.
  bool has_axes() const { return order == Order::cluster && space.product == kSignedProducts; }
};

// What the planner knows of the job besides the corpus.
struct PlanRequest {
  int metric = kSquares;
  Goal goal;
  std::int64_t queries = 0;
  bool is_graph = false;
  bool has_groups = false;
  Capabilities device = {};
  Route route = Route::automatic;
  int fold_width = 0;
  std::size_t memory = 0;  // As in `Options`.
  bool in_lanes = false;   // See `sparse_key`.
};

Plan plan_dense(const RowReader& read, std::int64_t rows, std::int64_t columns,
                const PlanRequest& request);

// For rows that have their `bits`.
Plan plan_bits(std::int64_t rows, std::int64_t columns, const PlanRequest& request);

// The corpus's column ids are below `id_limit`.
Plan plan_sparse(const CheckedRows& corpus, int id_limit, const PlanRequest& request);

// The order that a plan asks for.
Array<int> order_for(const Plan& plan, const CheckedRows& checked, const Capabilities& device);

// The rest is shared by the planners.

// See `steps_for`.
constexpr std::int64_t kMostSketchedColumns = 1 << 20;

// `usual_peak` is a usual row's largest coordinate.
Space space_for(int metric, std::int64_t columns, bool is_sparse, double usual_peak, Route route);

// Whether the job goes by `Route::boxes`. Throws if that is forced and cannot be.
bool takes_boxes(std::int64_t rows, std::int64_t columns, const PlanRequest& request);

int padded_width(std::int64_t columns, const PlanRequest& request);

[[noreturn]] void refuse_route(Route route, const char* reason);

}  // namespace nearkin
