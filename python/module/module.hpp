// The parts of `nearkin._core`. The package in python/nearkin gives them their public shape.
#pragma once

#include <nanobind/nanobind.h>

#include "nearkin/graph.hpp"

namespace nearkin::python {

namespace nb = nanobind;

// The stub's `Found`.
nb::tuple to_python(Neighbors found);
nb::object to_dict(const Stats& stats);

void bind_matrices(nb::module_& module);
void bind_graphs(nb::module_& module);
void bind_finished_graphs(nb::module_& module);
void bind_clusters(nb::module_& module);
void bind_parts(nb::module_& module);
void bind_files(nb::module_& module);
void bind_extras(nb::module_& module);
void bind_command(nb::module_& module);
void bind_ops(nb::module_& module);

}  // namespace nearkin::python
