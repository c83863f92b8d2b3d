// Turns a finished store into the caller's result.
#pragma once

#include "graph/request.hpp"
#include "join/store.hpp"

namespace nearkin {

// Uses up the store. With `output`, the lists go to its tables.
Neighbors collect(const Side& side, std::int64_t corpus_rows, Store& store, const Request& request,
                  const Options& options, const Monitor& monitor,
                  const OutputView* output = nullptr);

}  // namespace nearkin
