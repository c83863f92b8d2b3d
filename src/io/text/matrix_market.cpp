// Matrix Market: a banner, comments, a size line, and then an entry on each line.

#include "io/format.hpp"
#include "io/sparse.hpp"
#include "io/text/lines.hpp"
#include "io/text/text_table.hpp"
#include "io/text/tokenizer.hpp"
#include "io/writing.hpp"

namespace nearkin::io {
namespace {

struct Header {
  bool is_coordinate = true;
  bool is_pattern = false;
  bool is_real = false;
  // What an entry is multiplied by to give its mirror image, or 0 in a general matrix.
  int mirror = 0;
  std::int64_t rows = 0;
  std::int64_t columns = 0;
  std::int64_t entries = 0;
  const char* size_line = nullptr;
};

bool has_content(Tokenizer& line) { return line.skip_blanks() && !line.at('%') && !line.at('#'); }

void parse_banner(Tokenizer& line, Header& header) {
  while (!line.at_end() && (!line.skip_blanks() || line.at('#'))) line.next_line();
  const char* const at = line.position();
  std::string_view banner = line.rest();
  const auto next = [&] { return lowercase(line.word()); };
  if (!next().ends_with("%matrixmarket") || next() != "matrix") {
    fail_at(at, "expected a banner such as '%%MatrixMarket matrix coordinate real general', not {}",
            quote(take_line(banner)));
  }
  const std::string layout = next();
  const std::string field = next();
  const std::string symmetry = next();
  header.is_coordinate = layout == "coordinate";
  header.is_pattern = field == "pattern" && header.is_coordinate;
  if (!header.is_coordinate && layout != "array") {
    fail_at(at, "the banner says {}, not coordinate or array", quote(layout));
  }
  header.is_real = field == "real" || field == "double";
  if (!header.is_pattern && !header.is_real && field != "integer" && field != "unsigned-integer") {
    fail_at(at, "the values are {}; nearkin reads real, integer and pattern", quote(field));
  }
  if (symmetry == "symmetric" || symmetry == "hermitian") {
    header.mirror = 1;
  } else if (symmetry == "skew-symmetric") {
    header.mirror = -1;
  } else if (symmetry != "general") {
    fail_at(at, "the banner says {}, not general, symmetric or skew-symmetric", quote(symmetry));
  }
}

void parse_size(Tokenizer& line, Header& header) {
  while (!line.at_end() && !has_content(line)) line.next_line();
  const char* const at = header.size_line = line.position();
  header.rows = to_integer(line.word()).value_or(-1);
  header.columns = to_integer(line.word()).value_or(-1);
  if (header.is_coordinate) header.entries = to_integer(line.word()).value_or(-1);
  if (header.rows < 0 || header.columns < 0 || header.entries < 0 || has_content(line)) {
    fail_at(at, "expected the size line: rows, columns{}", header.is_coordinate ? ", entries" : "");
  }
  if (header.mirror != 0 && header.rows != header.columns) {
    fail_at(at, "a symmetric matrix must be square, not {} x {}", header.rows, header.columns);
  }
  if (header.is_coordinate) return;
  if (__builtin_mul_overflow(header.rows, header.columns, &header.entries)) {
    fail_at(at, "the size line promises more entries than any file holds");
  }
  if (header.mirror != 0) {
    header.entries = (header.entries - header.rows) / 2 + (header.mirror > 0 ? header.rows : 0);
  }
}

// Counted from 0.
std::int64_t take_position(Tokenizer& line, std::int64_t size, const char* what) {
  std::int64_t index = 0;
  line.skip_blanks();
  const char* const at = line.position();
  if (!line.take_index(index, ' ')) {
    fail_at(at, "expected a {} number, but found {}", what, quote(line.word()));
  }
  if (index < 1 || index > size) fail_at(at, "{} {} is not between 1 and {}", what, index, size);
  return index - 1;
}

void parse_piece(std::string_view text, const Header& header, bool is_array, Slot& slot,
                 Triples& out) {
  std::int64_t at = slot.begin;
  for (Tokenizer line(text); !line.at_end(); line.next_line()) {
    if (!has_content(line)) continue;
    if (header.is_coordinate) {
      out.row[at] = take_position(line, header.rows, "row");
      out.column[at] = take_position(line, header.columns, "column");
    }
    double value = 1;
    line.skip_blanks();
    if (!header.is_pattern && !line.take_value(value)) {
      const std::string_view word = line.word();
      // Among real values, a long integer is rounded like any other.
      const auto real =
          header.is_real && word.size() > 15 ? to_number(std::string(word) + ".0") : std::nullopt;
      value = real ? real->value : non_finite_or_fail(word, is_array);
    }
    if (has_content(line)) {
      const std::string_view extra = line.word();
      fail_at(extra.data(), "{} follows a whole entry of the kind in the banner", quote(extra));
    }
    out.value[at++] = value;
  }
  slot.used = at - slot.begin;
}

Triples parse_entries(std::string_view text, const Header& header, const Request& request) {
  const std::vector<std::string_view> pieces = split_lines(text);
  std::vector<Slot> slots = slots_for_lines(pieces, 2, request.options.stop);
  Triples triples{.rows = header.rows, .columns = header.columns};
  triples.value.resize(place_slots(slots));
  if (header.is_coordinate) {
    triples.row.resize(triples.value.size());
    triples.column.resize(triples.value.size());
  }
  for_each_piece(pieces.size(), request.options.stop, [&](std::size_t at) {
    parse_piece(pieces[at], header, request.is_array, slots[at], triples);
  });
  close_gaps(triples.value, slots);
  if (header.is_coordinate) {
    close_gaps(triples.row, slots);
    close_gaps(triples.column, slots);
  }
  if (std::ssize(triples.value) != header.entries) {
    fail_at(header.size_line, "the size line promises {} entries, but the file has {}",
            header.entries, triples.value.size());
  }
  return triples;
}

void add_mirror_images(Triples& triples, int mirror) {
  bool above = false;
  bool below = false;
  for (std::size_t at = 0, count = triples.value.size(); at < count; ++at) {
    const std::int64_t row = triples.row[at];
    const std::int64_t column = triples.column[at];
    above |= row < column;
    below |= row > column;
    if (row != column) {
      triples.row.push_back(column);
      triples.column.push_back(row);
      triples.value.push_back(mirror * triples.value[at]);
    } else if (mirror < 0 && triples.value[at] != 0) {
      fail("a skew-symmetric matrix has zeros on its diagonal, but row {} does not", row + 1);
    }
  }
  if (above && below) {
    fail(
        "the banner says that one triangle is stored, but there are entries in both; if all are "
        "listed, change it to 'general'");
  }
}

// Values come column by column; with a mirror, only from the diagonal down.
Matrix unpack_array(Array<double> packed, const Header& header) {
  const std::int64_t size = header.rows;
  if (header.mirror == 0) {
    return transposed(Matrix::dense(header.columns, size, std::move(packed)));
  }
  Array<double> values(size * size);
  const double* next = packed.data();
  for (std::int64_t column = 0; column < size; ++column) {
    values[column * size + column] = header.mirror > 0 ? *next++ : 0;
    for (std::int64_t row = column + 1; row < size; ++row, ++next) {
      values[row * size + column] = *next;
      values[column * size + row] = header.mirror * *next;
    }
  }
  return Matrix::dense(size, size, std::move(values));
}

Dataset read(const Bytes& text, const Request& request) {
  Dataset dataset;
  if (text.view.empty()) return dataset;
  Tokenizer line(text.view);
  Header header;
  parse_banner(line, header);
  line.next_line();
  parse_size(line, header);
  line.next_line();
  Triples triples = parse_entries(line.rest(), header, request);
  if (header.is_coordinate) {
    if (header.mirror != 0) add_mirror_images(triples, header.mirror);
    dataset.matrix = compress(triples, Scalar::float64);
  } else {
    dataset.matrix = unpack_array(std::move(triples.value), header);
  }
  return dataset;
}

// Matrix Market's array form lists a column after a column.
void write_columns(OutputFile& file, const DenseView& dense, Conversion conversion) {
  file.write(
      fmt::format("%%MatrixMarket matrix array real general\n{} {}\n", dense.rows, dense.columns));
  const auto item_bytes = static_cast<std::int64_t>(size_of(dense.values.type));
  for (std::int64_t at = 0; at < dense.columns; ++at) {
    DenseView column = dense;
    column.columns = 1;
    column.values.data =
        static_cast<const char*>(dense.values.data) + at * dense.column_stride * item_bytes;
    write_text_matrix(file, column, conversion);
  }
}

// Stored zeros stay.
void write_coordinates(OutputFile& file, const MatrixView& matrix, Conversion conversion) {
  const std::int64_t entries = offsets_of(matrix).back();
  file.write(fmt::format("%%MatrixMarket matrix coordinate real general\n{} {} {}\n",
                         rows_of(matrix), columns_of(matrix), entries));
  const auto format = [&](std::int64_t begin, std::int64_t end, Buffer& out) {
    for_each_row(matrix, begin, end, [&](std::int64_t number, SparseRow& row) {
      conversion.apply(row.values, nullptr);
      for (std::size_t at = 0; at < row.values.size(); ++at) {
        out.append_number(number + 1, ' ');
        out.append_number(row.columns[at] + 1, ' ');
        out.append_number(row.values[at], '\n');
      }
    });
  };
  write_rows(file, rows_of(matrix), entries, format);
}

void write(OutputFile& file, const MatrixView& matrix, Conversion conversion) {
  if (const auto* dense = std::get_if<DenseView>(&matrix)) {
    write_columns(file, *dense, conversion);
  } else {
    write_coordinates(file, matrix, conversion);
  }
}

// Read as anything else, the size line would pass for a row.
Match match(std::string_view text) {
  const bool has_banner = lowercase(text.substr(0, 256)).find("%matrixmarket") != std::string::npos;
  return has_banner ? Match::certain : Match::no;
}

}  // namespace

FileFormat matrix_market_format() {
  return {.name = "mtx",
          .extensions = {"mtx", "mm"},
          .description = "Matrix Market",
          .storage = Storage::text,
          .match = match,
          .read = read,
          .contents = {Content::matrix, Content::graph, Content::ragged_graph},
          .write_matrix = write,
          .write_graph = [](OutputFile& file, const Neighbors& graph, const WriteOptions&) {
            write_coordinates(file, csr_of(graph), {});
          }};
}

}  // namespace nearkin::io
