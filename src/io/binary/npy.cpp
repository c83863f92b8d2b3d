#include "io/binary/npy.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "io/text/lines.hpp"
#include "io/text/number.hpp"
#include "io/writing.hpp"
#include "platform/numbers.hpp"

namespace nearkin::io {
namespace {

// In the order of `Scalar`.
constexpr std::array<std::string_view, 11> kTypeCodes{"f4", "f8", "f2", "i1", "u1", "i2",
                                                      "u2", "i4", "u4", "i8", "u8"};

[[noreturn]] void fail_on_header() { fail("the .npy header is damaged"); }

// What follows `key` in the header, which is a Python dictionary.
std::string_view value_of(std::string_view dictionary, std::string_view key) {
  const std::size_t colon = dictionary.find(':', dictionary.find(key));
  if (colon == std::string_view::npos) fail_on_header();
  return trim(dictionary.substr(colon + 1));
}

std::string parse_descr(std::string_view text) {
  if (text.starts_with('[')) {
    fail(
        "it holds records, not numbers; convert them with "
        "numpy.lib.recfunctions.structured_to_unstructured");
  }
  const std::size_t end = text.find_first_of("'\"", 1);
  if (end == std::string_view::npos || end < 2) fail_on_header();
  return std::string(text.substr(1, end - 1));
}

std::vector<std::int64_t> parse_shape(std::string_view text) {
  const std::size_t end = text.find(')');
  if (!text.starts_with('(') || end == std::string_view::npos) fail_on_header();
  std::vector<std::int64_t> shape;
  for (text = trim(text.substr(1, end - 1)); !text.empty();) {
    std::string_view size = text.substr(0, text.find(','));
    text = trim(text.substr(std::min(size.size() + 1, text.size())));
    if (size.ends_with('L')) size.remove_suffix(1);  // From Python 2.
    shape.push_back(to_integer(trim(size)).value_or(-1));
    if (shape.back() < 0) fail_on_header();
  }
  return shape;
}

// Checks the count against the size of the file.
std::int64_t count_of(const NpyHeader& header, std::size_t item_bytes) {
  std::size_t bytes = item_bytes;
  for (const std::int64_t size : header.shape) {
    if (__builtin_mul_overflow(bytes, size, &bytes)) bytes = SIZE_MAX;
  }
  if (bytes != header.data.view.size()) {
    fail("the header promises {} values of {} bytes, but the file has {} bytes of data; {}",
         fmt::join(header.shape, " x "), item_bytes, header.data.view.size(),
         bytes > header.data.view.size() ? "it may be cut short" : "it may hold several arrays");
  }
  return static_cast<std::int64_t>(bytes / item_bytes);
}

Bytes in_native_form(const NpyHeader& header, std::size_t item_bytes) {
  const std::string_view data = header.data.view;
  const bool swap = header.descr[0] == '>' && item_bytes > 1;
  if (!swap && reinterpret_cast<std::uintptr_t>(data.data()) % item_bytes == 0) return header.data;
  Array<char> copy(data.begin(), data.end());
  for (std::size_t at = 0; swap && at < copy.size(); at += item_bytes) {
    std::reverse(copy.data() + at, copy.data() + at + item_bytes);
  }
  return Bytes::own(std::move(copy));
}

NpyArray from_long_doubles(const NpyHeader& header) {
  auto values = std::make_shared<Array<double>>(count_of(header, sizeof(long double)));
  const Bytes data = in_native_form(header, sizeof(long double));
  for (std::size_t at = 0; at < values->size(); ++at) {
    const auto wide = data.load<long double>(at * sizeof(long double));
    (*values)[at] = static_cast<double>(wide);
    if ((*values)[at] != wide && !std::isnan(wide)) {
      fail("its long double values do not fit float64; round them with astype('float64')");
    }
  }
  return {values->data(), std::ssize(*values), values};
}

void write(OutputFile& file, const MatrixView& matrix, Conversion conversion) {
  check_dense_size(matrix, false);
  // float16 is only ever copied.
  if (conversion.type == Scalar::float16 && std::holds_alternative<CsrView>(matrix)) {
    conversion.type = Scalar::float32;
  }
  file.write(
      npy_header(npy_descr(conversion.type), std::array{rows_of(matrix), columns_of(matrix)}));
  write_binary_rows(file, matrix, conversion);
}

void write_list(OutputFile& file, const DenseView& column, Conversion conversion) {
  file.write(npy_header(npy_descr(conversion.type), std::array{column.rows}));
  if (conversion.type == column.values.type) {
    file.write(
        {static_cast<const char*>(column.values.data), column.rows * size_of(conversion.type)});
  } else {
    write_binary_rows(file, column, conversion);
  }
}

}  // namespace

NpyHeader parse_npy_header(const Bytes& bytes) {
  if (!bytes.view.starts_with(kNpyMagic)) fail("this is not a .npy file: it lacks the signature");
  if (bytes.view.size() < 12) fail_on_header();
  const int version = bytes.load<std::uint8_t>(6);
  if (version < 1 || version > 3) fail("version {} of the .npy format is unknown", version);
  const std::size_t start = version == 1 ? 10 : 12;
  const std::size_t size =
      version == 1 ? bytes.load<std::uint16_t>(8) : bytes.load<std::uint32_t>(8);
  if (size > bytes.view.size() - start) fail_on_header();
  const std::string_view dictionary = bytes.view.substr(start, size);
  return {.descr = parse_descr(value_of(dictionary, "descr")),
          .fortran_order = value_of(dictionary, "fortran_order").starts_with("True"),
          .shape = parse_shape(value_of(dictionary, "shape")),
          .data = bytes.from(start + size)};
}

NpyArray numbers_of(const NpyHeader& header) {
  std::string_view code = std::string_view(header.descr).substr(1);
  if (code == "b1") code = "u1";
  if (code == "f16" && sizeof(long double) == 16) return from_long_doubles(header);
  const auto* const found = std::ranges::find(kTypeCodes, code);
  if (found == kTypeCodes.end()) {
    fail("it holds {} (type {}); save an array of real numbers",
         code.starts_with('c') ? "complex numbers" : "no numbers", quote(header.descr));
  }
  const auto type = static_cast<Scalar>(found - kTypeCodes.begin());
  const std::int64_t count = count_of(header, size_of(type));
  const Bytes data = in_native_form(header, size_of(type));
  return {{data.view.data(), type}, count, data.owner};
}

Dataset read_npy(const Bytes& bytes, const Request& request) {
  const NpyHeader header = parse_npy_header(bytes);
  const NpyArray array = numbers_of(header);
  Dataset dataset;
  dataset.one_dimensional = header.shape.size() == 1;
  if (header.shape.size() != 2 && !(dataset.one_dimensional && request.is_array)) {
    fail("it holds a {}-dimensional array, of shape ({}); reshape it to rows x columns",
         header.shape.size(), fmt::join(header.shape, ", "));
  }
  DenseView view{.values = array.values,
                 .rows = header.shape[0],
                 .columns = dataset.one_dimensional ? 1 : header.shape[1]};
  if (header.fortran_order && !dataset.one_dimensional) {
    view.row_stride = 1;
    view.column_stride = view.rows;
  }
  dataset.matrix = {view, array.owner};
  return dataset;
}

std::string npy_header(std::string_view descr, std::span<const std::int64_t> shape) {
  constexpr std::size_t kPrefixBytes = 10;
  std::string text = fmt::format("{{'descr': '{}', 'fortran_order': False, 'shape': ({}{}), }}",
                                 descr, fmt::join(shape, ", "), shape.size() == 1 ? "," : "");
  text.resize(round_up(kPrefixBytes + text.size() + 1, 64) - kPrefixBytes, ' ');
  text.back() = '\n';
  const std::string version_and_size{1, 0, static_cast<char>(text.size() % 256),
                                     static_cast<char>(text.size() / 256)};
  return std::string(kNpyMagic) + version_and_size + text;
}

std::string npy_descr(Scalar type) {
  return fmt::format("{}{}", size_of(type) == 1 ? '|' : '<',
                     kTypeCodes.at(static_cast<std::size_t>(type)));
}

FileFormat npy_format() {
  return {.name = "npy",
          .extensions = {"npy"},
          .description = "a NumPy array",
          .match =
              [](std::string_view content) {
                return content.starts_with(kNpyMagic) ? Match::certain : Match::no;
              },
          .read = read_npy,
          .contents = {Content::matrix, Content::array, Content::indices, Content::distances},
          .write_matrix = write,
          .write_array = write_list};
}

}  // namespace nearkin::io
