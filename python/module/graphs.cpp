#include "nearkin/graphs.hpp"

#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>

#include "arrays.hpp"
#include "waiting.hpp"

namespace nearkin::python {
namespace {

using Integers = HostVector<std::int64_t>;
// The stub's `Lists`.
using Lists = std::tuple<Integers, Integers, HostVector<double>, std::int64_t, std::string>;

// Returns `work(view, options)` as offsets, indices and weights.
template <class Work>
nb::tuple run_on(const Lists& lists, int threads, const Work& work) {
  const auto& [offsets, indices, distances, corpus_rows, metric] = lists;
  const GraphView view{span_of(offsets), span_of(indices), span_of(distances), corpus_rows,
                       parse_metric(metric)};
  WeightedGraph made;
  interruptibly(nb::none(), [&](const ProgressFunction& /*report*/, std::stop_token stop) {
    made = work(view, GraphOptions{threads, std::move(stop)});
  });
  return nb::make_tuple(to_numpy(std::move(made.offsets)), to_numpy(std::move(made.indices)),
                        to_numpy(std::move(made.weights)));
}

nb::tuple make_symmetric(const Lists& lists, const std::string& kind, int threads) {
  return run_on(lists, threads, [&](const GraphView& view, const GraphOptions& options) {
    Neighbors made = symmetric(view, parse_symmetry(kind), options);
    return WeightedGraph{std::move(made.offsets), std::move(made.indices),
                         std::move(made.distances)};
  });
}

nb::tuple make_csr(const Lists& lists, const std::string& mode, int threads) {
  return run_on(lists, threads, [&](const GraphView& view, const GraphOptions& options) {
    return to_csr(view, parse_weights(mode), options);
  });
}

}  // namespace

void bind_finished_graphs(nb::module_& module) {
  module.def("symmetric", make_symmetric);
  module.def("to_csr", make_csr);
}

}  // namespace nearkin::python
