#pragma once

#include "search/store.hpp"

namespace nearkin {

// How many edges a job without a cap will find, by a sample of its pairs. It errs on the low side,
// and is 0 if the sample shows nothing.
double estimate_edges(const Corpus& own, const Corpus& other, const Space& space,
                      const Store& store);

}  // namespace nearkin
