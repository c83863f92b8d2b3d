// The pieces of a distributed job: a worker's joins, and the client's assembly of their results.

#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include <nanobind/stl/optional.h>

#include "api/assembly.hpp"
#include "arrays.hpp"
#include "waiting.hpp"

namespace nearkin::python {
namespace {

using namespace nb::literals;
using Integers = HostVector<std::int64_t>;
using Floats = HostVector<double>;

// A `Part` that keeps its arrays alive.
struct OwnedPart {
  Matrix rows;
  Integers groups;
  Floats thresholds;
  HostVector<int> positions;

  Part get() const { return {rows, span_of(groups), span_of(thresholds), span_of(positions)}; }
};

nb::tuple within(const OwnedPart& part, const Options& options) {
  Array<int> positions;
  Neighbors found = run(options, nb::none(), [&](const Options& all) {
    return join_within(part.get(), all, &positions);
  });
  return nb::make_tuple(to_python(std::move(found)), to_numpy(std::move(positions)));
}

nb::tuple between(const OwnedPart& a, const OwnedPart& b, const Options& options) {
  auto [of_a, of_b] = run(options, nb::none(),
                          [&](const Options& all) { return join_between(a.get(), b.get(), all); });
  return nb::make_tuple(to_python(std::move(of_a)), to_python(std::move(of_b)));
}

nb::tuple search_part(const OwnedPart& queries, const OwnedPart& corpus, const Options& options) {
  return to_python(run(options, nb::none(), [&](const Options& all) {
    return join_search(queries.get(), corpus.rows, all);
  }));
}

void make_assembly(Assembly* place, std::int64_t corpus_rows,
                   std::optional<std::int64_t> query_rows, std::int64_t tasks,
                   const Integers& groups, Options options) {
  options.groups = span_of(groups);
  new (place) Assembly(corpus_rows, query_rows, tasks, options);
}

void resume(Assembly& assembly, const nb::bytes& data) {
  const std::string_view text(data.c_str(), data.size());
  without_gil([&] { assembly.resume(text); });
}

using OwnedEdges = std::tuple<std::int64_t, std::int64_t, Integers, Integers, Floats>;

void add(Assembly& assembly, std::int64_t task, const std::vector<OwnedEdges>& owned) {
  std::vector<Edges> found;
  found.reserve(owned.size());
  for (const auto& [first_row, first_neighbor, offsets, neighbors, distances] : owned) {
    found.push_back(
        {first_row, first_neighbor, span_of(offsets), span_of(neighbors), span_of(distances)});
  }
  without_gil([&] { assembly.add(task, found); });
}

nb::tuple finish(Assembly& assembly) {
  Neighbors found;
  without_gil([&] { found = assembly.finish(); });
  return to_python(std::move(found));
}

}  // namespace

void bind_parts(nb::module_& module) {
  nb::class_<OwnedPart>(module, "Part")
      .def(nb::init<Matrix, Integers, Floats, HostVector<int>>(), "rows"_a, "groups"_a.none(),
           "thresholds"_a.none(), "positions"_a.none());
  module.def("join_within", within);
  module.def("join_between", between);
  module.def("join_search", search_part);
  nb::class_<Assembly>(module, "Assembly")
      .def("__init__", make_assembly, "corpus_rows"_a, "query_rows"_a.none(), "tasks"_a,
           "groups"_a.none(), "options"_a)
      .def_prop_ro("task_k", &Assembly::task_k)
      .def("resume", resume)
      .def("is_done", &Assembly::is_done)
      .def("thresholds", [](const Assembly& assembly, std::int64_t begin,
                            std::int64_t end) { return to_numpy(assembly.thresholds(begin, end)); })
      .def("add", add)
      .def("close", [](Assembly& assembly) { without_gil([&] { assembly.close(); }); })
      .def("finish", finish);
}

}  // namespace nearkin::python
