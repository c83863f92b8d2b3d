// SciPy's sparse .npz: a zip archive of .npy files.

#include <archive.h>
#include <archive_entry.h>

#include <array>
#include <exception>
#include <map>

#include "io/npy.hpp"
#include "io/readers.hpp"
#include "io/rows.hpp"
#include "io/sparse.hpp"
#include "io/text.hpp"
#include "platform/scalar.hpp"

namespace nearkin::io {
namespace {

using Members = std::map<std::string, Bytes>;

// Deflate cannot do better than this.
constexpr std::int64_t kLargestRatio = 1032;
constexpr int kMostMembers = 16;

Members unzip(const Bytes& bytes, const std::stop_token& stop) {
  const ArchiveReader reader = make_archive_reader();
  check_archive(reader, archive_read_support_format_zip_seekable(reader.get()));
  if (archive_read_open_memory(reader.get(), bytes.view.data(), bytes.view.size()) != ARCHIVE_OK) {
    fail("this is not a whole .npz (zip) file; it may be cut short");
  }
  Members members;
  for (int count = 0;; ++count) {
    archive_entry* entry = nullptr;
    const int status = archive_read_next_header(reader.get(), &entry);
    if (status == ARCHIVE_EOF) return members;
    check_archive(reader, status);
    const char* const path = archive_entry_pathname(entry);
    const std::string name = path != nullptr ? path : "";
    if (!name.ends_with(".npy")) {
      fail(
          "this zip archive holds {}, so it is no .npz file; unpack it, or export a spreadsheet "
          "as CSV",
          quote(name));
    }
    if (count == kMostMembers) fail("it holds more than {} arrays, not one matrix", count);
    const std::int64_t size = archive_entry_size(entry);
    if (size < 0 || size / kLargestRatio > std::ssize(bytes.view)) {
      fail("{} promises {} bytes, more than the file can hold", quote(name), size);
    }
    members[name.substr(0, name.size() - 4)] = read_entry(reader, size, stop);
  }
}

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

// Stores without compression, which would take longer than the search.
class ZipWriter {
 public:
  explicit ZipWriter(OutputFile& file) : file_(file) {
    if (!archive_) throw std::bad_alloc();
    check(archive_write_set_format_zip(archive_.get()));
    check(archive_write_zip_set_compression_store(archive_.get()));
    check(archive_write_set_bytes_per_block(archive_.get(), 0));
    check(archive_write_open(archive_.get(), this, nullptr, on_write, nullptr));
  }

  void add(const char* name, const std::string& header, std::string_view data) {
    const std::unique_ptr<archive_entry, void (*)(archive_entry*)> entry(archive_entry_new(),
                                                                         archive_entry_free);
    if (!entry) throw std::bad_alloc();
    archive_entry_set_pathname(entry.get(), name);
    archive_entry_set_mode(entry.get(), AE_IFREG | 0644);
    archive_entry_set_size(entry.get(), std::ssize(header) + std::ssize(data));
    check(archive_write_header(archive_.get(), entry.get()));
    check(archive_write_data(archive_.get(), header.data(), header.size()));
    constexpr std::size_t kStepBytes = std::size_t{1} << 20;
    for (std::size_t at = 0; at < data.size(); at += kStepBytes) {
      const std::string_view step = data.substr(at, kStepBytes);
      check(archive_write_data(archive_.get(), step.data(), step.size()));
    }
  }

  void add(const char* name, Values values, std::int64_t count) {
    add(name, npy_header(npy_descr(values.type), std::array{count}),
        {static_cast<const char*>(values.data), count * size_of(values.type)});
  }

  void close() { check(archive_write_close(archive_.get())); }

 private:
  // An exception must not pass through libarchive.
  static la_ssize_t on_write(archive* /*archive*/, void* self, const void* data, std::size_t size) {
    auto& writer = *static_cast<ZipWriter*>(self);
    try {
      if (!writer.failure_) writer.file_.write({static_cast<const char*>(data), size});
    } catch (...) {
      writer.failure_ = std::current_exception();
    }
    return static_cast<la_ssize_t>(size);
  }

  void check(la_ssize_t status) {
    if (failure_) std::rethrow_exception(failure_);
    if (status < ARCHIVE_OK) fail("cannot write a zip archive (libarchive status {})", status);
  }

  OutputFile& file_;
  std::exception_ptr failure_;
  std::unique_ptr<archive, int (*)(archive*)> archive_{archive_write_new(), archive_write_free};
};

}  // namespace

Dataset read_npz(const Bytes& bytes, const Request& request) {
  const Members members = unzip(bytes, request.options.stop);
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

void write_npz(OutputFile& file, const CsrView& matrix) {
  const std::array shape{matrix.rows, matrix.columns};
  ZipWriter zip(file);
  zip.add("indices.npy", matrix.indices, entries_of(matrix));
  zip.add("indptr.npy", matrix.offsets, matrix.rows + 1);
  zip.add("format.npy", npy_header("|S3", {}), "csr");
  zip.add("shape.npy", shape.data(), 2);
  zip.add("data.npy", matrix.values, entries_of(matrix));
  zip.close();
}

}  // namespace nearkin::io
