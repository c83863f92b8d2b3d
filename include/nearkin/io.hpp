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
};

const char* name_of(Format format);
/// Takes a format's name or one of its extensions, and throws `UsageError` for anything else.
Format parse_format(std::string_view name);

enum class Totals : std::uint8_t { keep, skip };

struct ReadOptions {
  Format format = Format::automatic;
  /// The file's columns are the items. This applies after the choice of columns, before `max_rows`.
  bool transpose = false;
  /// Delimited text: names, or positions from 0, negative from the end.
  std::vector<std::string> skip_columns = {};
  /// Delimited text: the column that names the rows. It is never a feature.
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
};

/// A matrix, and what else its file told.
struct Dataset {
  /// Text gives float64, and a binary file the type that it stores. A sparse matrix has rising
  /// columns in each row, and int32 indices unless they need more or the file stores int64.
  Matrix matrix;
  Format format = Format::automatic;
  /// From `ReadOptions::id_column`, or the words of a word2vec file.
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
  /// Edge lists: names to print for the rows, and for the rows that are their neighbours.
  std::span<const std::string> row_names = {};
  std::span<const std::string> neighbor_names = {};
  int threads = 0;
};

/// The writers take host memory, choose the format by the file's extension, and do not commit.
void write_matrix(OutputFile& file, const MatrixView& matrix, const WriteOptions& options = {});
/// A one-dimensional `.npy` file, or text with a number on each line.
void write_array(OutputFile& file, Values values, std::int64_t count,
                 const WriteOptions& options = {});
/// Tables of rows x k: `.txt`, `.tsv`, `.csv`, `.npy`, and `.ivecs` or `.fvecs`.
void write_indices(OutputFile& file, const Neighbors& graph, const WriteOptions& options = {});
void write_distances(OutputFile& file, const Neighbors& graph, const WriteOptions& options = {});
/// `.npz`, `.mtx`, an edge list (`.tsv`, `.txt`, `.csv`), or big-ann ground truth (`.ibin`).
void write_graph(OutputFile& file, const Neighbors& graph, const WriteOptions& options = {});

enum class Content : std::uint8_t { matrix, array, indices, distances, graph, ragged_graph };

/// Throws the `UsageError` that the writer would, so that a caller can fail before a long job.
void check_extension(const std::filesystem::path& path, Content content);

}  // namespace nearkin
