// Gives the library's entries for Parquet and HDF5 their functions. Those call the modules
// nearkin._parquet and nearkin._hdf5, which are imported when a file first needs them.

#include "extras.hpp"

#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/variant.h>
#include <nanobind/stl/vector.h>

#include <algorithm>

#include "arrays.hpp"
#include "io/column_names.hpp"
#include "io/sparse.hpp"
#include "io/table.hpp"
#include "io/text/lines.hpp"
#include "io/writing.hpp"
#include "platform/parallel.hpp"

namespace nearkin::python {
namespace {

using namespace nb::literals;
using Names = std::vector<std::string>;

constexpr std::int64_t kLinesPerRowGroup = 1 << 18;
constexpr std::int64_t kValuesPerRowGroup = 1 << 22;

// Whatever pyarrow or h5py raises is a fault of the file that is being read or written.
void in_python(const std::function<void()>& work) {
  const nb::gil_scoped_acquire gil;
  try {
    work();
  } catch (const nb::python_error& error) {
    if (error.matches(PyExc_MemoryError)) throw std::bad_alloc();
    if (!error.matches(PyExc_Exception)) throw;
    const nb::object text = nb::str(error.value()).attr("encode")("utf-8", "replace");
    io::fail("{}", nb::bytes(text).c_str());
  }
}

nb::object module_for(const std::string& format) {
  return nb::module_::import_(("nearkin._" + format).c_str());
}

void require(const std::string& description, const char* package) {
  in_python([&] {
    if (nb::module_::import_("importlib.util").attr("find_spec")(package).is_none()) {
      io::fail("{} needs {}; install it with: pip install {}", description, package, package);
    }
  });
}

// The `Request` of nearkin._reading.
nb::object request_for(const io::Bytes& bytes, const io::Request& request) {
  const ReadOptions& options = request.options;
  const nb::ndarray<nb::numpy, const std::uint8_t> content(
      bytes.view.data(), {bytes.view.size()}, owner_of(std::make_unique<io::Bytes>(bytes)));
  return nb::module_::import_("nearkin._reading")
      .attr("Request")("files"_a = std::vector(request.files.begin(), request.files.end()),
                       "content"_a = content, "use_columns"_a = options.use_columns,
                       "skip_columns"_a = options.skip_columns, "id_column"_a = options.id_column,
                       "key"_a = request.is_queries ? options.query_key : options.key,
                       "key_option"_a = request.is_queries ? "query_key" : "key",
                       "transpose"_a = options.transpose, "max_rows"_a = request.max_rows(),
                       "is_array"_a = request.is_array, "threads"_a = current_threads(),
                       "check_stop"_a = nb::cpp_function([stop = options.stop] {
                         if (stop.stop_requested()) throw Interrupted();
                       }));
}

Dataset read(const std::string& format, const io::Bytes& bytes, const io::Request& request) {
  Dataset dataset;
  in_python([&] {
    const nb::object found = module_for(format).attr("read")(request_for(bytes, request));
    dataset.matrix = nb::cast<const Matrix&>(found.attr("matrix"));
    for (const nb::handle name : found.attr("row_names")) {
      dataset.row_names.push_back(nb::cast<std::string>(name));
    }
    dataset.row_ids = hold_ids(found.attr("row_ids"));
    dataset.column_names = nb::cast<Names>(found.attr("column_names"));
    dataset.columns_left_out = nb::cast<Names>(found.attr("columns_left_out"));
    dataset.rows_left_out = nb::cast<std::int64_t>(found.attr("rows_left_out"));
    dataset.notes = nb::cast<Names>(found.attr("notes"));
    dataset.one_dimensional = nb::cast<bool>(found.attr("one_dimensional"));
  });
  if (dataset.matrix.is_sparse()) {
    dataset.matrix = io::checked_csr(dataset.matrix, io::entries_of(dataset.matrix));
  }
  return dataset;
}

// `columns(begin, end)` gives the values of some lines by name. A table without lines gets one
// such call too, which tells its columns.
void write_parquet(OutputFile& file, const nb::dict& ids, std::int64_t lines, std::int64_t step,
                   const std::function<nb::dict(std::int64_t, std::int64_t)>& columns) {
  const auto write = [&](const nb::object& encoded) {
    const nb::bytes part(encoded);
    file.write({part.c_str(), part.size()});
  };
  const nb::object encoder = module_for("parquet").attr("Encoder")(ids);
  for (std::int64_t begin = 0; begin == 0 || begin < lines; begin += step) {
    write(encoder.attr("add")(columns(begin, std::min(begin + step, lines))));
  }
  write(encoder.attr("finish")());
}

nb::object values_in(const ResultTable& table, const ResultColumn& column, std::int64_t begin,
                     std::int64_t end) {
  if (!io::holds_integers(column)) {
    const auto* const values = static_cast<const double*>(column.values.data);
    return to_numpy(Array<double>(values + begin, values + end));
  }
  Array<std::int64_t> values(end - begin);
  for (std::int64_t line = begin, row = io::row_of_line(table, begin); line < end; ++line) {
    while (io::first_line_of(table, row + 1) <= line) ++row;
    values[line - begin] = io::integer_at(column, row, line);
  }
  return to_numpy(std::move(values));
}

void write_table(OutputFile& file, const ResultTable& table, const WriteOptions& options) {
  in_python([&] {
    nb::dict ids;
    for (const ResultColumn& column : table.columns) {
      if (column.holds == Holds::numbers) continue;
      const TypedIds& typed = column.holds == Holds::rows ? options.row_ids : options.neighbor_ids;
      if (typed) {
        ids[column.name.c_str()] = ids_in(typed);
      } else if (const auto names = io::names_for(column, options); !names.empty()) {
        ids[column.name.c_str()] = to_python(names);
      }
    }
    write_parquet(file, ids, io::lines_of(table), kLinesPerRowGroup,
                  [&](std::int64_t begin, std::int64_t end) {
                    nb::dict columns;
                    for (const ResultColumn& column : table.columns) {
                      columns[column.name.c_str()] = values_in(table, column, begin, end);
                    }
                    return columns;
                  });
  });
}

void write_matrix(OutputFile& file, const MatrixView& matrix, io::Conversion conversion) {
  io::check_dense_size(matrix, /*needs_columns=*/true);
  const auto vectors = [&](std::int64_t begin, std::int64_t end) {
    auto buffer = std::make_unique<io::Buffer>();
    io::append_binary_rows(*buffer, matrix, begin, end, conversion);
    const void* const values = buffer->view().data();
    nb::dict columns;
    columns["vector"] = nb::ndarray<nb::numpy, nb::ro>(
        values,
        {static_cast<std::size_t>(end - begin), static_cast<std::size_t>(columns_of(matrix))},
        owner_of(std::move(buffer)), {}, dtype_of(conversion.type));
    return columns;
  };
  const std::int64_t step = kValuesPerRowGroup / columns_of(matrix) + 1;
  in_python([&] { write_parquet(file, {}, rows_of(matrix), step, vectors); });
}

io::FileFormat read_through(Format format, const char* package) {
  io::FileFormat entry = io::format_of(format);
  entry.require = std::bind_front(require, entry.description, package);
  entry.read = std::bind_front(read, entry.name);
  return entry;
}

}  // namespace

nb::list to_python(std::span<const std::string> names) {
  nb::list texts;
  for (const std::string& name : names) {
    PyObject* const text = PyUnicode_DecodeUTF8(name.data(), std::ssize(name), nullptr);
    if (text == nullptr) {
      PyErr_Clear();
      io::fail(
          "the name {} is not UTF-8; give the encoding of the file that it is from, as with {}",
          io::quote(name), option("encoding", "cp1252"));
    }
    texts.append(nb::steal(text));
  }
  return texts;
}

TypedIds hold_ids(nb::object ids) {
  if (ids.is_none()) return {};
  return std::shared_ptr<PyObject>(ids.release().ptr(), [](PyObject* held) {
    const nb::gil_scoped_acquire gil;
    nb::handle(held).dec_ref();
  });
}

nb::object ids_in(const TypedIds& ids) {
  return ids ? nb::borrow(static_cast<const PyObject*>(ids.get())) : nb::none();
}

void bind_extras(nb::module_& module) {
  io::register_format(read_through(Format::hdf5, "h5py"));
  io::FileFormat parquet = read_through(Format::parquet, "pyarrow");
  parquet.write_table = write_table;
  parquet.write_matrix = write_matrix;
  io::register_format(std::move(parquet));

  module.def("find_column", [](const std::string& word, const Names& names) {
    return io::find_column(word, names, names.size());
  });
  module.def("option", [](const std::string& keyword) { return option(keyword); });
  module.def("option",
             [](const std::string& keyword, const std::variant<std::string, Names>& value) {
               return std::visit([&](const auto& any) { return option(keyword, any); }, value);
             });
}

}  // namespace nearkin::python
