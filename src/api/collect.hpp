// Turns a finished store into the caller's result.
#pragma once

#include "api/request.hpp"
#include "search/store.hpp"

namespace nearkin {

// Writes the lists that a `ListSink` gets into the last places of these rows, in tables of k
// columns on the host. `collect` does the rest.
void write_tables(std::span<const int> rows, std::span<const Entry> lists, std::int64_t k,
                  const OutputView& tables);

// Row i gets the list at `positions[i]`. It uses up the store. With `output`, the lists go to its
// tables. Otherwise they go to `result`, whose arrays may have their size already.
Neighbors collect(std::span<const int> positions, std::int64_t corpus_rows, Store& store,
                  const Request& request, const Options& options, const Monitor& monitor,
                  const OutputView* output = nullptr, Neighbors result = {});

}  // namespace nearkin
