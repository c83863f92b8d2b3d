#include "nearkin/ops.hpp"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>

#include "arrays.hpp"
#include "waiting.hpp"

namespace nearkin::python {
namespace {

using namespace nb::literals;
using Input = nb::ndarray<nb::ro, nb::c_contig>;
using Output = nb::ndarray<nb::c_contig>;
// The back end, the device and the threads.
using Place = std::tuple<std::string, int, int>;

template <class T, class AnyNdarray>
ops::ArrayView<T> view_of(const AnyNdarray& array) {
  if (array.dtype() != nb::dtype<std::remove_const_t<T>>()) {
    throw nb::type_error("out must be int64 for sums of integers, and otherwise float64");
  }
  return {static_cast<T*>(array.data()), static_cast<std::int64_t>(array.size()),
          location_of(AnyArray(array))};
}

template <class T>
nb::object to_python(const ops::Extremes<T>& found) {
  return nb::make_tuple(found.min, found.max, found.argmin, found.argmax);
}
nb::object to_python(const ops::Outer& found) {
  return nb::make_tuple(found.min, found.max, found.argmin, found.argmax, found.norm);
}
nb::object to_python(ops::Histogram found) {
  return nb::make_tuple(to_numpy(std::move(found.counts)), to_numpy(std::move(found.edges)));
}
template <class T>
nb::object to_python(ops::Top<T> found) {
  return nb::make_tuple(to_numpy(std::move(found.values)), to_numpy(std::move(found.indices)));
}
template <class T>
nb::object to_python(Array<T> sums) {
  return to_numpy(std::move(sums));
}
template <class T>
  requires std::is_arithmetic_v<T>
nb::object to_python(T number) {
  return nb::cast(number);
}

// Returns `operation(view, options)` for a view of the array's own type.
template <class Operation>
nb::object run(const Input& array, const Place& place, const Operation& operation) {
  const ops::Options options{parse_backend(std::get<0>(place)), std::get<1>(place),
                             std::get<2>(place)};
  const auto run_on = [&](auto view) {
    decltype(operation(view, options)) result{};
    without_gil([&] { result = operation(view, options); });
    return to_python(std::move(result));
  };
  switch (values_of(AnyArray(array)).type) {
    case Scalar::int32:
      return run_on(view_of<const std::int32_t>(array));
    case Scalar::int64:
      return run_on(view_of<const std::int64_t>(array));
    case Scalar::float32:
      return run_on(view_of<const float>(array));
    case Scalar::float64:
      return run_on(view_of<const double>(array));
    default:
      throw nb::type_error("the values must be int32, int64, float32 or float64");
  }
}

nb::object sum(const Input& array, const Place& place) {
  return run(array, place, [](auto view, auto options) { return ops::sum(view, options); });
}

nb::object minmax(const Input& array, const Place& place) {
  return run(array, place, [](auto view, auto options) { return ops::minmax(view, options); });
}

nb::object histogram(const Input& array, std::optional<std::int64_t> count,
                     std::optional<std::pair<double, double>> range, const Place& place) {
  return run(array, place, [&](auto view, auto options) {
    return ops::histogram(view, {count, range}, options);
  });
}

// With `out`, the array that it returns is empty.
nb::object scan(const Input& array, bool is_exclusive, const Output& out, const Place& place) {
  const ops::Scan kind = is_exclusive ? ops::Scan::exclusive : ops::Scan::inclusive;
  return run(array, place, [&]<class T>(ops::ArrayView<const T> view, auto options) {
    if (!out.is_valid()) return ops::scan(view, kind, options);
    ops::scan(view, view_of<ops::SumOf<T>>(out), kind, options);
    return Array<ops::SumOf<T>>();
  });
}

nb::object topk(const Input& array, std::int64_t k, bool smallest, const Place& place) {
  const ops::Select select = smallest ? ops::Select::smallest : ops::Select::largest;
  return run(array, place,
             [&](auto view, auto options) { return ops::topk(view, k, select, options); });
}

nb::object outer(const Input& array, bool divides, const Output& out, const Place& place) {
  const ops::Scale scale = divides ? ops::Scale::divide_by_norm : ops::Scale::none;
  return run(array, place, [&](auto view, auto options) {
    return out.is_valid() ? ops::outer(view, view_of<double>(out), scale, options)
                          : ops::outer(view, scale, options);
  });
}

}  // namespace

void bind_ops(nb::module_& module) {
  module.def("sum", sum);
  module.def("minmax", minmax);
  module.def("histogram", histogram);
  module.def("topk", topk);
  // A converted output would be a copy, which the caller never sees.
  module.def("scan", scan, "array"_a, "exclusive"_a, "out"_a.noconvert().none(), "place"_a);
  module.def("outer", outer, "array"_a, "divide"_a, "out"_a.noconvert().none(), "place"_a);
}

}  // namespace nearkin::python
