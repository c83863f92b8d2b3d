// Chooses how a job's pairs are ruled out. A poor choice costs time, never correctness.
#pragma once

#include <vector>

#include "math/bound.h"
#include "nearkin/graph.hpp"
#include "prepare/side.hpp"

namespace nearkin {

// Which neighbours each row is to get.
struct Goal {
  std::int64_t k = 0;  // 0: every row within the limit.
  double limit = 0;    // The largest key; infinite without a radius.

  bool is_capped() const { return k > 0; }
};

class Projection;

struct Plan {
  Route route = Route::exact;
  bool is_sparse = false;
  bool has_groups = false;
  Space space{};
  int sketch_width = 0;
  std::vector<double> centre = {};  // Taken off dense rows in sketch space, unless empty.
  std::vector<int> buckets = {};    // By column id, on the folded route.
  // Whether `mix_row` is applied to dense rows before they are rounded.
  bool is_mixed = false;
  // Whether dense rows are put in order by cluster, so that far panels need not meet.
  bool is_clustered = false;
  // Whether a device then looks for whole tiles to leave out.
  bool skips_tiles = false;
  // If set, narrow sketches are tested before those of whole rows.
  std::shared_ptr<const Projection> projection = {};
};

// What the planner knows of the job and the hardware besides the corpus.
struct PlanRequest {
  int metric = kEuclidean;
  Goal goal;
  std::int64_t queries = 0;
  bool is_graph = false;
  bool has_groups = false;
  bool on_device = false;  // On CUDA or OpenCL, rather than the CPU.
  bool is_hybrid = false;  // The device only filters.
  // The filter kernel's speed, relative to Hopper's tensor cores on the same device.
  double product_speed = 1;
  Route route = Route::automatic;
  int fold_width = 0;
};

// The rows of `count` that make a sample of at most `most`: evenly spread, but in no rhythm.
std::vector<int> sample_rows(std::int64_t count, std::int64_t most);

// The rows that `plan_dense` needs to see.
std::vector<int> dense_sample(std::int64_t count);

// `sample` holds those rows of a corpus of `count`, one after another.
Plan plan_dense(Array<double> sample, std::int64_t count, std::int64_t columns,
                const PlanRequest& request);

Plan plan_sparse(const Side& corpus, int id_limit, const PlanRequest& request);

// Completes a plan for rows with at most this coordinate and this many values.
void fit_space(Plan& plan, int metric, std::int64_t columns, double peak, std::int64_t longest_row);

// Whether rows that the plan was not fitted to still stay within its ranges.
bool fits_space(const Plan& plan, double peak, std::int64_t longest_row);

// Sketches are padded to whole steps of the filter kernels.
int padded_width(std::int64_t columns, const PlanRequest& request);

[[noreturn]] void refuse_route(Route route, const char* reason);

}  // namespace nearkin
