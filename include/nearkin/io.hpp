#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <stop_token>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "nearkin/graph.hpp"
#include "nearkin/matrix.hpp"

namespace nearkin {

/// `parse_format` also gives values beyond these, for formats that were added later.
enum class Format : std::uint8_t {
  /// Told by the file's first bytes, its name, or the look of its text.
  automatic,
  libsvm,
  mtx,
  /// Text with commas, semicolons, tabs or spaces.
  csv,
  npy,
  npz,
  fvecs,
  ivecs,
  bvecs,
  fbin,
  ibin,
  u8bin,
  i8bin,
  csr,
  /// These two work only in the Python package and its command, through pyarrow and h5py.
  parquet,
  hdf5,
};

const char* name_of(Format format);
/// Takes a format's name or one of its extensions, and throws `UsageError` for anything else.
Format parse_format(std::string_view name);

enum class Totals : std::uint8_t { keep, skip };

struct ReadOptions {
  Format format = Format::automatic;
  /// The file's columns are the items. This applies after the choice of columns, before `max_rows`.
  bool transpose = false;
  /// Delimited text and Parquet: names, or positions from 0, negative from the end.
  std::vector<std::string> skip_columns = {};
  /// Delimited text, Parquet and AnnData: the column that names the rows. It is never a feature.
  std::optional<std::string> id_column = {};
  std::optional<std::int64_t> max_rows = {};
  /// The width of a sparse matrix whose last columns may be empty.
  std::optional<std::int64_t> columns = {};
  /// LIBSVM: 0 or 1. Unset, it is 1 unless an index 0 occurs.
  std::optional<int> index_base = {};
  /// Delimited text: whether a first line with numbers in it is a header.
  std::optional<bool> header = {};
  /// Delimited text: '.' or ',', for files in which `1,234` or `1.234` could be either.
  std::optional<char> decimal = {};
  int threads = 0;
  /// A stop request ends the reading with `Interrupted`.
  std::stop_token stop = {};
  /// Only these columns are features, in this order, and none of them is questioned. They are named
  /// as in `skip_columns`, and by position in any other dense matrix.
  std::vector<std::string> use_columns = {};
  /// Delimited text: lines left out before anything is decided, from 0, negative from the end.
  std::vector<std::int64_t> skip_rows = {};
  /// Delimited text: the separator. ' ' stands for any run of blanks.
  std::optional<char> delimiter = {};
  /// Delimited text: what becomes of a first or last row that is the sum of the others.
  std::optional<Totals> totals = {};
  /// Delimited text: whether quotes may join lines that are each a row by themselves.
  std::optional<bool> quoted_newlines = {};
  /// Of text without a byte-order mark, as iconv names it. Empty, the bytes are taken as they are.
  std::string encoding = {};
  /// HDF5: the path of the matrix in a file that holds several, and the same for the queries' file.
  std::optional<std::string> key = {};
  std::optional<std::string> query_key = {};
  /// Text is read to its end despite `max_rows`, for `Dataset::rows_left_out`.
  bool count_rows = false;
};

/// The names of rows in the type that their file gave them, which Parquet output keeps. Only the
/// format knows what it points to.
using TypedIds = std::shared_ptr<const void>;

/// A matrix, and what else its file told.
struct Dataset {
  /// Text gives float64, and a binary file the type that it stores. A sparse matrix has rising
  /// columns in each row, and int32 indices unless they need more or the file stores int64.
  Matrix matrix;
  Format format = Format::automatic;
  /// From `ReadOptions::id_column`, the words of a word2vec file, or the names of cells.
  std::vector<std::string> row_names;
  /// From the header, if there is one.
  std::vector<std::string> column_names;
  /// The names, or else the positions, of the file's columns that are not in the matrix.
  std::vector<std::string> columns_left_out;
  /// What the reader decided that the user should hear of, a sentence each.
  std::vector<std::string> notes;
  /// LIBSVM: the index that was read as column 0.
  std::optional<int> index_base;
  /// The file holds a plain list of numbers, which `matrix` has as one column or one row.
  bool one_dimensional = false;
  /// Whoever replaces `row_names` resets this.
  TypedIds row_ids;
  /// The file's rows after `max_rows`. For text, that takes `ReadOptions::count_rows`.
  std::int64_t rows_left_out = 0;
};

/// The file is empty, or has only comments or a header.
class NoRows : public Error {
 public:
  using Error::Error;
};

/// Reads any format, compressed or not. The path "-" is standard input. An uncompressed binary
/// file is mapped, read-only, and must not change while the matrix is in use.
Matrix read_matrix(const std::filesystem::path& path, const ReadOptions& options = {});
Dataset read_dataset(const std::filesystem::path& path, const ReadOptions& options = {});

/// Reads a corpus and its queries so that their columns agree. `max_rows` is for the corpus alone.
std::pair<Dataset, Dataset> read_datasets(const std::filesystem::path& corpus,
                                          const std::filesystem::path& queries,
                                          const ReadOptions& options = {});

/// Reads input for `ops`. This also takes one-dimensional files, NaN and infinity, and gives int64
/// for text that holds only integers.
Dataset read_array(const std::filesystem::path& path, const ReadOptions& options = {});

/// Reads one name or label a line.
std::vector<std::string> read_names(const std::filesystem::path& path,
                                    const std::string& encoding = {});
/// Reads one label a line, or a one-dimensional `.npy` file, as numbers for `Options::groups`.
std::vector<std::int64_t> read_groups(const std::filesystem::path& path,
                                      const std::string& encoding = {});
/// The same for the data and the queries of a search. A label has the same number in both.
std::pair<std::vector<std::int64_t>, std::vector<std::int64_t>> read_search_groups(
    const std::filesystem::path& path, const std::filesystem::path& query_path,
    const std::string& encoding = {});

struct MatrixSummary {
  std::int64_t nonzeros = 0;
  std::int64_t empty_rows = 0;
  /// Rows equal to an earlier one.
  std::int64_t repeated_rows = 0;
};

MatrixSummary summarize(const MatrixView& matrix, int threads = 0);

/// A file that appears whole, on `commit`, or not at all. Until then an older file stays as it is.
/// Standard output ("-"), a pipe or a device is written directly.
class OutputFile {
 public:
  /// Throws if the path cannot be written.
  explicit OutputFile(const std::filesystem::path& path);
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;
  ~OutputFile();

  const std::filesystem::path& path() const;
  void write(std::string_view bytes);
  /// Reports any delayed failure to write. Close all of a set of files before committing one.
  void close();
  void commit();
  /// Removes what was written, unless it is committed. Any thread may call this at any time.
  void discard() noexcept;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

struct WriteOptions {
  /// Matrices: float32, which rounds, or float64. Unset, a value that would change is an error.
  std::optional<Scalar> type = {};
  /// Edge lists and tables: names to print for the rows, and for the rows that are their
  /// neighbours.
  std::span<const std::string> row_names = {};
  std::span<const std::string> neighbor_names = {};
  int threads = 0;
  /// These take the place of the names in a format that keeps their type.
  TypedIds row_ids = {};
  TypedIds neighbor_ids = {};
};

/// Row numbers are written as `WriteOptions::row_names` or `neighbor_names`, where those are given.
enum class Holds : std::uint8_t { numbers, rows, neighbors };

struct ResultColumn {
  std::string name;
  Holds holds = Holds::numbers;
  /// An int64 or float64 for each line. A column of `rows` without values has each line's own row.
  Values values = {};
};

/// A result in named columns, such as a cluster for each row.
struct ResultTable {
  std::int64_t rows = 0;
  std::vector<ResultColumn> columns;
  /// Row i has the lines from `offsets[i]` up to `offsets[i + 1]`. Without offsets, it has line i.
  std::span<const std::int64_t> offsets = {};
};

/// The writers take host memory, choose the format by the file's extension, and do not commit.
void write_matrix(OutputFile& file, const MatrixView& matrix, const WriteOptions& options = {});
/// A one-dimensional `.npy` file, or text with a number on each line.
void write_array(OutputFile& file, Values values, std::int64_t count,
                 const WriteOptions& options = {});
/// Tables of rows x k: `.txt`, `.tsv`, `.csv`, `.npy`, and `.ivecs` or `.fvecs`.
void write_indices(OutputFile& file, const Neighbors& graph, const WriteOptions& options = {});
void write_distances(OutputFile& file, const Neighbors& graph, const WriteOptions& options = {});
/// `.npz`, `.mtx`, an edge list (as for `write_table`), or big-ann ground truth (`.ibin`).
void write_graph(OutputFile& file, const Neighbors& graph, const WriteOptions& options = {});
/// Text with a header (`.tsv`, `.txt`, `.csv`), or `.parquet`.
void write_table(OutputFile& file, const ResultTable& table, const WriteOptions& options = {});

enum class Content : std::uint8_t { matrix, array, indices, distances, graph, ragged_graph, table };

/// Throws the error that the writer would, so that a caller can fail before a long job.
void check_extension(const std::filesystem::path& path, Content content);

}  // namespace nearkin
