// Between Python's arrays and the library's views. Nothing here copies.
#pragma once

#include <nanobind/ndarray.h>

#include <memory>
#include <span>

#include "module.hpp"
#include "nearkin/matrix.hpp"
#include "platform/scalar.hpp"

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

// One array or a CSR matrix's three. `Access` is `nb::ro` unless they may be written to.
template <class... Access>
nb::tuple arrays_of(const Matrix& matrix) {
  using Numpy = nb::ndarray<nb::numpy, Access...>;
  const nb::capsule owner = owner_of(std::make_unique<Matrix>(matrix));
  const auto wrap = [&](const Values& values, std::initializer_list<std::size_t> shape,
                        std::initializer_list<std::int64_t> strides) {
    return Numpy(const_cast<void*>(values.data), shape, owner, strides, dtype_of(values.type))
        .cast();
  };
  const auto rows = static_cast<std::size_t>(matrix.rows());
  if (const auto* dense = std::get_if<DenseView>(&matrix.view())) {
    return nb::make_tuple(wrap(dense->values, {rows, static_cast<std::size_t>(dense->columns)},
                               {dense->row_stride, dense->column_stride}));
  }
  const auto& csr = std::get<CsrView>(matrix.view());
  const auto entries = static_cast<std::size_t>(index_at(csr.offsets, csr.rows));
  return nb::make_tuple(wrap(csr.values, {entries}, {}), wrap(csr.indices, {entries}, {}),
                        wrap(csr.offsets, {rows + 1}, {}));
}

}  // namespace nearkin::python
