// SciPy's sparse .npz: a zip archive of .npy files.

#include <array>
#include <map>

#include "io/binary/npy.hpp"
#include "io/binary/zip.hpp"
#include "io/rows.hpp"
#include "io/sparse.hpp"
#include "io/text/lines.hpp"
#include "io/writing.hpp"
#include "platform/scalar.hpp"

namespace nearkin::io {
namespace {

using Members = std::map<std::string, Bytes>;

NpyHeader header_of(const Members& members, const std::string& name) {
  const auto found = members.find(name);
  if (found == members.end()) fail("the sparse matrix lacks its '{}' array", name);
  return parse_npy_header(found->second);
}

// As int32 or int64.
NpyArray indices_of(const Members& members, const std::string& name) {
  NpyArray array = numbers_of(header_of(members, name));
  if (array.values.type == Scalar::int32 || array.values.type == Scalar::int64) return array;
  Array<double> wide(array.count);
  widen(array.values, wide);
  auto whole = std::make_shared<Array<std::int64_t>>(array.count);
  if (narrow(wide, Scalar::int64, false, whole->data()) != nullptr) {
    fail("the '{}' array does not hold integers", name);
  }
  return {whole->data(), array.count, whole};
}

Matrix from_compressed(const Members& members, std::int64_t rows, std::int64_t columns) {
  const auto parts = std::make_shared<const std::array<NpyArray, 3>>(
      std::array{indices_of(members, "indptr"), indices_of(members, "indices"),
                 numbers_of(header_of(members, "data"))});
  const auto& [offsets, indices, data] = *parts;
  if (offsets.count - 1 != rows || indices.count != data.count) {
    fail("the lengths of 'indptr', 'indices' and 'data' do not agree with the shape");
  }
  return checked_csr({CsrView{offsets.values, indices.values, data.values, rows, columns}, parts},
                     data.count);
}

Matrix from_coordinates(const Members& members, std::int64_t rows, std::int64_t columns) {
  const NpyArray data = numbers_of(header_of(members, "data"));
  const auto positions = [&](const std::string& name, std::int64_t size) {
    const NpyArray array = indices_of(members, name);
    if (array.count != data.count) fail("'{}' and 'data' differ in length", name);
    Array<std::int64_t> result(array.count);
    for (std::int64_t at = 0; at < array.count; ++at) {
      result[at] = index_at(array.values, at);
      if (result[at] < 0 || result[at] >= size) {
        fail("{} {} is outside the matrix, whose size there is {}", name, result[at], size);
      }
    }
    return result;
  };
  Triples triples{rows, columns, positions("row", rows), positions("col", columns),
                  Array<double>(data.count)};
  widen(data.values, triples.value);
  return compress(triples, data.values.type);
}

// Repeated entries were summed, but True and True make True.
Matrix as_booleans(const Matrix& matrix) {
  CsrView csr = std::get<CsrView>(matrix.view());
  const auto parts = std::make_shared<std::pair<Matrix, Array<std::uint8_t>>>(
      matrix, Array<std::uint8_t>(entries_of(csr)));
  Array<std::uint8_t>& truths = parts->second;
  visit_values(csr.values, [&](const auto* values) {
    for (std::size_t at = 0; at < truths.size(); ++at) {
      truths[at] = static_cast<double>(values[at]) != 0 ? 1 : 0;
    }
  });
  csr.values = {truths.data(), Scalar::uint8};
  return {csr, parts};
}

Matrix from_members(const Members& members) {
  std::string layout(header_of(members, "format").data.view.substr(0, 64));
  std::erase(layout, '\0');  // Bytes and Unicode strings then look the same.
  const NpyArray shape = indices_of(members, "shape");
  if (shape.count != 2) fail("it holds a {}-dimensional array, not a matrix", shape.count);
  const std::int64_t height = index_at(shape.values, 0);
  const std::int64_t width = index_at(shape.values, 1);
  if (height < 0 || width < 0) fail("its shape, {} x {}, is negative", height, width);
  if (layout == "csr") return from_compressed(members, height, width);
  if (layout == "csc") return transposed(from_compressed(members, width, height));
  if (layout == "coo") return from_coordinates(members, height, width);
  fail("the sparse format is {}; save it with scipy.sparse.save_npz(path, matrix.tocsr())",
       quote(layout));
}

Dataset read(const Bytes& bytes, const Request& request) {
  const Members members = unzip_arrays(bytes, request.options.stop);
  if (members.size() == 1) return read_npy(members.begin()->second, request);
  if (!members.contains("format")) {
    fail("it holds {} arrays, not one matrix; save one with numpy.save or scipy.sparse.save_npz",
         members.size());
  }
  Dataset dataset;
  dataset.matrix = from_members(members);
  if (header_of(members, "data").descr.ends_with("b1"))
    dataset.matrix = as_booleans(dataset.matrix);
  return dataset;
}

// As `scipy.sparse.save_npz` does it, with each row's entries in the order given.
void write_csr(OutputFile& file, const CsrView& matrix) {
  const auto member = [](const char* name, Values values, std::int64_t count) {
    return ZipMember{name,
                     npy_header(npy_descr(values.type), std::array{count}),
                     {static_cast<const char*>(values.data), count * size_of(values.type)}};
  };
  const std::array shape{matrix.rows, matrix.columns};
  write_zip(file, std::array{member("indices.npy", matrix.indices, entries_of(matrix)),
                             member("indptr.npy", matrix.offsets, matrix.rows + 1),
                             ZipMember{"format.npy", npy_header("|S3", {}), "csr"},
                             member("shape.npy", shape.data(), 2),
                             member("data.npy", matrix.values, entries_of(matrix))});
}

void write(OutputFile& file, const MatrixView& matrix, Conversion conversion) {
  // SciPy has no sparse matrices of float16.
  if (conversion.type == Scalar::float16) conversion.type = Scalar::float32;
  write_csr(file, std::get<CsrView>(as_csr(matrix, conversion).view()));
}

// With int32 indices where they fit, as SciPy itself would save it.
void write_neighbors(OutputFile& file, const Neighbors& graph, const WriteOptions& /*options*/) {
  CsrView view = csr_of(graph);
  Array<std::int32_t> offsets;
  Array<std::int32_t> indices;
  if (std::max(graph.corpus_rows, std::ssize(graph.indices)) <= INT32_MAX) {
    offsets.assign(graph.offsets.begin(), graph.offsets.end());
    indices.assign(graph.indices.begin(), graph.indices.end());
    view.offsets = offsets.data();
    view.indices = indices.data();
  }
  write_csr(file, view);
}

}  // namespace

FileFormat npz_format() {
  return {.name = "npz",
          .extensions = {"npz"},
          .description = "a SciPy sparse matrix",
          .match =
              [](std::string_view content) {
                return content.starts_with("PK\3\4") ? Match::certain : Match::no;
              },
          .read = read,
          .contents = {Content::matrix, Content::graph, Content::ragged_graph},
          .write_matrix = write,
          .write_graph = write_neighbors};
}

}  // namespace nearkin::io
