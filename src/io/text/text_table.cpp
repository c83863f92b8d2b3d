#include "io/text/text_table.hpp"

#include <algorithm>

#include "io/table.hpp"
#include "io/text/number.hpp"
#include "io/writing.hpp"

namespace nearkin::io {
namespace {

char separator_of(const OutputFile& file) {
  return extension_of(file.path()) == "csv" ? ',' : '\t';
}

// A spreadsheet runs a cell that starts like a formula, quoted or not, unless it is a number.
bool is_formula(std::string_view name) {
  if (name.find_first_of("=+-@\t\r") != 0) return false;
  const bool is_signed = name.size() > 1 && (name[0] == '-' || name[0] == '+');
  return !to_number(name) && !(is_signed && std::ranges::all_of(name.substr(1), is_digit));
}

void append_name(Buffer& out, std::string_view name, char separator, char after) {
  const std::string_view special = separator == ',' ? ",;\"\t\r\n" : "\"\t\r\n";
  const bool needs_quotes = name.empty() || name.find_first_of(special) != std::string_view::npos ||
                            name.front() == ' ' || name.back() == ' ';
  if (needs_quotes) out.append("\"");
  if (separator == ',' && is_formula(name)) out.append("'");
  for (const char c : name) {
    if (c == '"') out.append("\"");
    *out.extend(1) = c;
  }
  if (needs_quotes) out.append("\"");
  *out.extend(1) = after;
}

}  // namespace

void write_text_matrix(OutputFile& file, const MatrixView& matrix, Conversion conversion) {
  check_dense_size(matrix, true);
  const char separator = separator_of(file);
  const std::int64_t columns = columns_of(matrix);
  const auto* const dense = conversion.round ? nullptr : std::get_if<DenseView>(&matrix);
  const auto format = [&](std::int64_t begin, std::int64_t end, Buffer& out) {
    const auto append_row = [&](const auto* row, std::int64_t stride) {
      for (std::int64_t at = 0; at < columns; ++at) {
        out.append_number(row[at * stride], at + 1 < columns ? separator : '\n');
      }
    };
    std::vector<double> values(columns);
    for (std::int64_t row = begin; row < end; ++row) {
      // 64-bit integers keep every digit.
      if (dense != nullptr && dense->values.type == Scalar::int64) {
        append_row(static_cast<const std::int64_t*>(dense->values.data) + row * dense->row_stride,
                   dense->column_stride);
      } else if (dense != nullptr && dense->values.type == Scalar::uint64) {
        append_row(static_cast<const std::uint64_t*>(dense->values.data) + row * dense->row_stride,
                   dense->column_stride);
      } else {
        read_dense_row(matrix, row, values);
        conversion.apply(values, nullptr);
        append_row(values.data(), 1);
      }
    }
  };
  write_rows(file, rows_of(matrix), rows_of(matrix) * columns, format);
}

void write_text_table(OutputFile& file, const ResultTable& table, const WriteOptions& options) {
  const char separator = separator_of(file);
  const auto after = [&](const ResultColumn& column) {
    return &column == &table.columns.back() ? '\n' : separator;
  };
  Buffer header;
  for (const ResultColumn& column : table.columns)
    append_name(header, column.name, separator, after(column));
  file.write(header.view());
  const auto append_line = [&](std::int64_t row, std::int64_t line, Buffer& out) {
    for (const ResultColumn& column : table.columns) {
      if (!holds_integers(column)) {
        out.append_number(static_cast<const double*>(column.values.data)[line], after(column));
      } else if (const auto names = names_for(column, options); !names.empty()) {
        append_name(out, names[integer_at(column, row, line)], separator, after(column));
      } else {
        out.append_number(integer_at(column, row, line), after(column));
      }
    }
  };
  write_rows(file, table.rows, lines_of(table),
             [&](std::int64_t begin, std::int64_t end, Buffer& out) {
               for (std::int64_t row = begin, line = first_line_of(table, row); row < end; ++row) {
                 for (; line < first_line_of(table, row + 1); ++line) append_line(row, line, out);
               }
             });
}

}  // namespace nearkin::io
