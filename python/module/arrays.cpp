#include "arrays.hpp"

#include <algorithm>
#include <array>

namespace nearkin::python {
namespace {

using Code = nb::dlpack::dtype_code;

struct Type {
  Scalar scalar;
  Code code;
  std::uint8_t bits;

  nb::dlpack::dtype dtype() const { return {static_cast<std::uint8_t>(code), bits, 1}; }
};

constexpr std::array<Type, 12> kTypes{{{Scalar::float16, Code::Float, 16},
                                       {Scalar::float32, Code::Float, 32},
                                       {Scalar::float64, Code::Float, 64},
                                       {Scalar::int8, Code::Int, 8},
                                       {Scalar::int16, Code::Int, 16},
                                       {Scalar::int32, Code::Int, 32},
                                       {Scalar::int64, Code::Int, 64},
                                       {Scalar::uint8, Code::UInt, 8},
                                       {Scalar::uint16, Code::UInt, 16},
                                       {Scalar::uint32, Code::UInt, 32},
                                       {Scalar::uint64, Code::UInt, 64},
                                       {Scalar::uint8, Code::Bool, 8}}};

Matrix borrow_dense(const AnyArray& array) {
  if (array.ndim() != 2) throw Error("a matrix has two dimensions");
  return {DenseView{.values = values_of(array),
                    .rows = array.shape_ptr()[0],
                    .columns = array.shape_ptr()[1],
                    .row_stride = array.stride(0),
                    .column_stride = array.stride(1),
                    .location = location_of(array)},
          std::make_shared<AnyArray>(array)};
}

// The library cannot know the lengths of the arrays, so they are checked here.
Matrix borrow_csr(const AnyArray& offsets, const AnyArray& indices, const AnyArray& values,
                  std::int64_t rows, std::int64_t columns, std::int64_t last_offset) {
  if (std::cmp_not_equal(offsets.size(), rows + 1) ||
      std::cmp_greater(last_offset, std::min(indices.size(), values.size()))) {
    throw Error("the sparse matrix is damaged: its arrays have lengths that do not agree");
  }
  return {CsrView{values_of(offsets), values_of(indices), values_of(values), rows, columns,
                  location_of(values)},
          std::make_shared<std::array<AnyArray, 3>>(std::array{offsets, indices, values})};
}

}  // namespace

Values values_of(const AnyArray& array) {
  const auto* const type = std::ranges::find(kTypes, array.dtype(), &Type::dtype);
  if (type == kTypes.end()) throw nb::type_error("the values must be real numbers of 8 to 64 bits");
  return {array.data(), type->scalar};
}

Location location_of(const AnyArray& array) {
  const int type = array.device_type();
  if (type == nb::device::cpu::value || type == nb::device::cuda_host::value) return {};
  if (type != nb::device::cuda::value && type != nb::device::cuda_managed::value)
    throw Error("the array is on a device other than a CUDA GPU; copy it to the host");
  // The exporter was asked to make the default stream wait for the array.
  return {.memory = Memory::cuda, .device = array.device_id(), .stream = nullptr};
}

nb::dlpack::dtype dtype_of(Scalar type) {
  return std::ranges::find(kTypes, type, &Type::scalar)->dtype();
}

void bind_matrices(nb::module_& module) {
  nb::class_<Matrix>(module, "Matrix")
      .def_prop_ro("rows", &Matrix::rows)
      .def_prop_ro("columns", &Matrix::columns);
  module.def("dense", borrow_dense);
  module.def("csr", borrow_csr);
}

}  // namespace nearkin::python
