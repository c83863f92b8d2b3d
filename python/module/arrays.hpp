// Between Python's arrays and the library's views. Nothing here copies.
#pragma once

#include <nanobind/ndarray.h>

#include <memory>
#include <span>

#include "module.hpp"
#include "nearkin/matrix.hpp"

namespace nearkin::python {

// Of any type and layout, on the host or a CUDA device.
using AnyArray = nb::ndarray<nb::ro>;

template <class T>
using HostVector = nb::ndarray<const T, nb::ndim<1>, nb::c_contig, nb::device::cpu>;

Values values_of(const AnyArray& array);
Location location_of(const AnyArray& array);
nb::dlpack::dtype dtype_of(Scalar type);

// Empty for None.
template <class T>
std::span<const T> span_of(const HostVector<T>& vector) {
  return vector.is_valid() ? std::span(vector.data(), vector.size()) : std::span<const T>();
}

// A Python object that owns `value`.
template <class T>
nb::capsule owner_of(std::unique_ptr<T> value) {
  return nb::capsule(value.release(), [](void* owned) noexcept { delete static_cast<T*>(owned); });
}

template <class T, class Item = T>
nb::object to_numpy(Array<T> values) {
  auto owned = std::make_unique<Array<T>>(std::move(values));
  T* const data = owned->data();
  const std::size_t size = owned->size();
  return nb::ndarray<nb::numpy, Item>(data, {size}, owner_of(std::move(owned))).cast();
}

}  // namespace nearkin::python
