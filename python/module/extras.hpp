// The names of rows, between the library and Python.
#pragma once

#include "module.hpp"
#include "nearkin/io.hpp"

namespace nearkin::python {

// Throws `io::Fault` for a name that is not UTF-8.
nb::list to_python(std::span<const std::string> names);

// Typed ids are an Arrow column or a NumPy array, and None stands for none. Both need the GIL, but
// dropping the ids does not.
TypedIds hold_ids(nb::object ids);
nb::object ids_in(const TypedIds& ids);

}  // namespace nearkin::python
