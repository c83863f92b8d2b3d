#include "corpus/stack.hpp"

#include "platform/parallel.hpp"
#include "platform/scalar.hpp"
#include "platform/unaligned.hpp"

namespace nearkin {
namespace {

constexpr std::int64_t kGrainValues = 1 << 16;

Scalar common_type(Scalar a, Scalar b) {
  if (a == b) return a;
  return widened(a) == widened(b) ? widened(a) : Scalar::float64;
}

// A new array, whose type is int64, a float, or that of all that is written to it.
class Numbers {
 public:
  Numbers(Scalar type, std::int64_t count) : type_(type), bytes_(count * size_of(type)) {}

  Values values() const { return {bytes_.data(), type_}; }

  // Writes from `place` on the numbers that lie `stride` apart in `source`, from `first` on.
  void write(std::int64_t place, Values source, std::int64_t first, std::int64_t stride,
             std::int64_t count) {
    visit_values({nullptr, source.type}, [&]<class T>(const T* tag) {
      const auto write_as = [&]<class Target>(const Target* /*tag*/) {
        const auto* from = static_cast<const Unaligned<T>*>(source.data);
        auto* to = reinterpret_cast<Target*>(bytes_.data()) + place;
        for (std::int64_t at = 0; at < count; ++at)
          to[at] = static_cast<Target>(from[first + at * stride].value);
      };
      if (type_ == source.type) return write_as(tag);
      if (type_ == Scalar::int64) return write_as(static_cast<const std::int64_t*>(nullptr));
      if (type_ == Scalar::float32) return write_as(static_cast<const float*>(nullptr));
      write_as(static_cast<const double*>(nullptr));
    });
  }

 private:
  Scalar type_;
  Array<std::byte> bytes_;
};

Matrix stacked_dense(std::span<const Matrix> parts) {
  const std::int64_t columns = parts[0].columns();
  Scalar type = std::get<DenseView>(parts[0].view()).values.type;
  std::int64_t rows = 0;
  for (const Matrix& part : parts) {
    type = common_type(type, std::get<DenseView>(part.view()).values.type);
    rows += part.rows();
  }
  const auto values = std::make_shared<Numbers>(type, rows * columns);
  for (std::int64_t first_row = 0; const Matrix& part : parts) {
    const auto& dense = std::get<DenseView>(part.view());
    parallel_each(dense.rows, 1 + kGrainValues / (columns + 1), [&](std::int64_t row) {
      values->write((first_row + row) * columns, dense.values, row * dense.row_stride,
                    dense.column_stride, columns);
    });
    first_row += dense.rows;
  }
  return {DenseView{.values = values->values(), .rows = rows, .columns = columns}, values};
}

Matrix stacked_sparse(std::span<const Matrix> parts) {
  Scalar type = std::get<CsrView>(parts[0].view()).values.type;
  Scalar index_type = Scalar::int32;
  Array<std::int64_t> offsets{0};
  for (const Matrix& part : parts) {
    const auto& csr = std::get<CsrView>(part.view());
    type = common_type(type, csr.values.type);
    if (csr.indices.type == Scalar::int64) index_type = Scalar::int64;
    const std::int64_t shift = offsets.back() - index_at(csr.offsets, 0);
    for (std::int64_t row = 1; row <= csr.rows; ++row)
      offsets.push_back(shift + index_at(csr.offsets, row));
  }
  struct Arrays {
    Numbers indices;
    Numbers values;
    Array<std::int64_t> offsets;
  };
  const auto made = std::make_shared<Arrays>(
      Arrays{{index_type, offsets.back()}, {type, offsets.back()}, std::move(offsets)});
  for (std::int64_t place = 0; const Matrix& part : parts) {
    const auto& csr = std::get<CsrView>(part.view());
    const std::int64_t first = index_at(csr.offsets, 0);
    const std::int64_t entries = index_at(csr.offsets, csr.rows) - first;
    parallel_for(entries, kGrainValues, [&](std::int64_t begin, std::int64_t end) {
      made->indices.write(place + begin, csr.indices, first + begin, 1, end - begin);
      made->values.write(place + begin, csr.values, first + begin, 1, end - begin);
    });
    place += entries;
  }
  return {CsrView{made->offsets.data(), made->indices.values(), made->values.values(),
                  std::ssize(made->offsets) - 1, parts[0].columns()},
          made};
}

}  // namespace

Matrix stacked(std::span<const Matrix> parts) {
  return parts[0].is_sparse() ? stacked_sparse(parts) : stacked_dense(parts);
}

}  // namespace nearkin
