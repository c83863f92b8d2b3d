// What all the jobs on one matrix share: its device, its plan and the worker that runs that plan.
//
//   matrix -> rows -> plan -> survey -> copies set aside -> order -> tree
//             `------- set_up, or Setup::check ---------'  `- Setup::build -'
//
// Sparse rows are planned for later, from those that are kept.
#pragma once

#include "backends/target.hpp"
#include "planner/form.hpp"
#include "search/job.hpp"

namespace nearkin {

// What is known of the jobs that a matrix is being set up for.
struct JobShape {
  Goal goal;
  std::int64_t queries = 0;
  bool is_graph = false;
  bool has_groups = false;
  const MatrixView* other = nullptr;  // The only queries, if they are known.
};

// A matrix, and how to tell its rows apart.
struct Input {
  MatrixView matrix;
  bool is_queries = false;
  std::int64_t kept_copies = kEveryCopy;
  // Rows with one label are not neighbours. Without any, each row has its own, and queries none.
  Array<int> labels = {};
  // Only equal rows with one of these are copies. They are at least as fine as the labels.
  std::span<const std::int64_t> copy_labels = {};
  // Whether its rows meet none but each other, and a surplus copy needs only its list. Rows that
  // differ only in columns of their own are then copies too.
  bool is_alone = false;
  const char* name = is_queries ? "the queries" : "the data";  // For messages.
};

// Nothing in it but the meter changes once it is made.
class Setup {
 public:
  struct WithRows {
    std::unique_ptr<const Setup> setup;
    CheckedRows checked;
  };
  // The matrix must outlive the checked rows. Setups with one meter share a budget.
  static WithRows set_up(const Input& data, const Options& options, const JobShape& shape,
                         std::shared_ptr<MemoryMeter> meter = std::make_shared<MemoryMeter>());

  // For the other side of a search.
  CheckedRows check(const Input& queries) const;
  // See `Part` for `positions`.
  Corpus build(CheckedRows checked, std::span<const int> positions = {}) const;
  Corpus build(CheckedRows checked, Arrangement arrangement) const;

  const Plan& plan() const { return plan_; }
  const Target& target() const { return target_; }
  Resources resources() const;
  Stats describe(const Job& job, const Found& found) const;

 private:
  bool may_stay(const MatrixView& view) const;
  Form choose_form(const Input& data, const JobShape& shape, const PlanRequest& request) const;
  CheckedRows plan_for(const Input& data, const JobShape& shape, PlanRequest request);
  Rows rows_as(Form form, const Input& input, bool leaves_on_device = false) const;
  Survey survey_of(const Rows& rows) const;
  CheckedRows check(const Input& input, Rows rows) const;

  Options options_;
  int metric_ = 0;
  Form form_ = Form::dense;
  std::int64_t columns_ = 0;
  ColumnIds column_ids_;
  Target target_;
  Plan plan_;
  std::shared_ptr<MemoryMeter> meter_;
  std::unique_ptr<Worker> worker_;
};

// The target that `set_up` plans for. The plan may then send the job to the CPU.
Target first_target(const MatrixView& data, const Options& options, const JobShape& shape);

}  // namespace nearkin
