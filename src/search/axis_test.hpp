// Applies the test of math/axis.h to pairs of nodes. The back end only measures their fronts.
#pragma once

#include "search/subtree.hpp"
#include "search/worker.hpp"

namespace nearkin {

class AxisTest {
 public:
  // The join's blocks have centres. All four must outlive it.
  AxisTest(Workspace& workspace, const Join& join, const Subtree& a, const Subtree& b);

  // Removes the pairs that the axis between their centres parts.
  void drop_parted(std::vector<NodePair>& pairs) const;

 private:
  Workspace& workspace_;
  const Join& join_;
  const Subtree& a_;
  const Subtree& b_;
  Array<float> a_centres_;  // By node.
  Array<float> b_centres_;
};

}  // namespace nearkin
