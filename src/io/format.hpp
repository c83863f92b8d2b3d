// A file format is one `FileFormat`. The readers, the writers, the help and the messages know the
// formats only through the list in formats.cpp.
#pragma once

#include <cstdint>
#include <deque>
#include <filesystem>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "io/bytes.hpp"
#include "io/fault.hpp"
#include "nearkin/io.hpp"

namespace nearkin::io {

struct Request {
  const ReadOptions& options;
  // For `read_array`.
  bool is_array = false;
  // For `read_datasets`, which compares even the column names that a comment gives.
  bool is_compared = false;
  // These are the queries of `read_datasets`.
  bool is_queries = false;
  // For `Storage::external`: the file or its shards, or none if the content is only in memory.
  std::span<const std::filesystem::path> files = {};

  // The rows of the file that are wanted. A reader may stop there, and need not. If it does, it
  // sets `Dataset::rows_left_out`, unless it reads text.
  std::int64_t max_rows() const {
    return options.transpose ? INT64_MAX : options.max_rows.value_or(INT64_MAX);
  }
};

// How values change on their way out.
struct Conversion {
  Scalar type = Scalar::float64;
  // Whether they are first rounded to float32.
  bool round = false;

  // Rounds `values` in place if asked to, and stores them at `out`, unless that is null.
  void apply(std::span<double> values, void* out) const;
};

enum class Storage : std::uint8_t {
  // The format gets UTF-8 with no byte-order mark, and with LF or CRLF at the ends of its lines.
  text,
  binary,
  // Binary that starts with a count, which can look like any signature.
  bare,
  // Binary that another library reads, into memory that the caller may write to.
  external,
};

// How sure the content makes a format. Only `certain` overrules the file's extension.
enum class Match : std::uint8_t { no, maybe, likely, certain };

// Its functions throw `Fault`, to which the caller adds the file and the line.
struct FileFormat {
  std::string name;
  // In lower case, without the dot.
  std::vector<std::string> extensions;
  // For messages, such as "delimited text".
  std::string description;
  Storage storage = Storage::binary;
  std::function<Match(std::string_view content)> match = {};
  // Throws if what reads and writes it is not installed.
  std::function<void()> require = [] {};

  // The fields of `ReadOptions` that `read` obeys, of those that not every format has.
  std::vector<std::string> options = {};
  // Gets the content unpacked, and returns no rows for a file without any.
  std::function<Dataset(const Bytes&, const Request&)> read = {};

  // What it can be written with. Tables of indices and of distances go to `write_matrix`, and an
  // array is one column.
  std::vector<Content> contents = {};
  std::function<void(OutputFile&, const MatrixView&, Conversion)> write_matrix = {};
  std::function<void(OutputFile&, const DenseView&, Conversion)> write_array = {};
  std::function<void(OutputFile&, const ResultTable&, const WriteOptions&)> write_table = {};
  // Without this, a graph goes to `write_table` as an edge list.
  std::function<void(OutputFile&, const Neighbors&, const WriteOptions&)> write_graph = {};
  // The type of its values, if it has only one.
  std::optional<Scalar> stored_type = {};
};

// The format at position n is `Format(n + 1)`.
const std::deque<FileFormat>& formats();
const FileFormat& format_of(Format format);
// Adds a format at run time, or replaces that of the same name, while no other thread reads or
// writes a file.
Format register_format(FileFormat format);

// In lower case, without the dot.
std::string extension_of(const std::filesystem::path& path);
// `Format::automatic` if no format has it.
Format format_of_extension(std::string_view extension);
// Whether `format.options` has `keyword`.
bool obeys(const FileFormat& format, std::string_view keyword);
// Such as ".txt .npy", for the formats that can be written with `content`.
std::string extensions_for(Content content);

}  // namespace nearkin::io
