// Parquet and HDF5, as far as the library knows them. pyarrow and h5py read them, so it is the
// Python module that gives these entries their functions.

#include "io/format.hpp"

namespace nearkin::io {
namespace {

std::function<void()> needs_package(const char* what, const char* extra) {
  return [=] {
    fail(
        "{} needs the nearkin command of the Python package; in nearkin's source folder, run: "
        "pip install '.[{}]'",
        what, extra);
  };
}

}  // namespace

FileFormat parquet_format() {
  return {.name = "parquet",
          .extensions = {"parquet", "pq"},
          .description = "Parquet",
          .storage = Storage::external,
          .match =
              [](std::string_view content) {
                const bool is_framed = content.starts_with("PAR1") && content.ends_with("PAR1");
                return is_framed ? Match::certain : Match::no;
              },
          .require = needs_package("Parquet", "arrow"),
          .options = {"use_columns", "skip_columns", "id_column"},
          .contents = {Content::matrix, Content::indices, Content::distances, Content::graph,
                       Content::ragged_graph, Content::table}};
}

FileFormat hdf5_format() {
  return {.name = "hdf5",
          .extensions = {"h5", "hdf5", "h5ad"},
          .description = "HDF5",
          .storage = Storage::external,
          .match =
              [](std::string_view content) {
                return content.starts_with("\x89HDF\r\n\x1a\n") ? Match::certain : Match::no;
              },
          .require = needs_package("HDF5", "hdf5"),
          .options = {"key", "query_key", "id_column"}};
}

}  // namespace nearkin::io
