// Files with a name or a label for each row.

#include <unordered_map>

#include "io/binary/npy.hpp"
#include "io/compression.hpp"
#include "io/source.hpp"
#include "io/text/encoding.hpp"
#include "io/text/fields.hpp"
#include "io/text/lines.hpp"
#include "platform/scalar.hpp"

namespace nearkin {
namespace {

// Replaces `bytes` by the text that a fault points into.
std::vector<std::string> lines_of(io::Bytes& bytes, const std::string& encoding) {
  if (io::is_binary(bytes.view, encoding)) io::fail("it holds NUL bytes, so it is no text");
  bytes = io::as_text(bytes, encoding);
  std::vector<std::string> lines;
  std::string_view rest = bytes.view.substr(0, bytes.view.find_last_not_of(" \t\r\n") + 1);
  while (!rest.empty()) {
    // The whole line is one field, which R and spreadsheets may have quoted.
    const io::Field field =
        io::FieldCursor(io::trim(io::take_line(rest)), {.separator = '\n'}).field();
    if (field.text.empty()) {
      io::fail_at(field.text.data(), "this line is empty, and every row needs a name or label");
    }
    lines.push_back(field.unescaped());
  }
  return lines;
}

// Numbers the distinct labels from 0.
template <class Label, class Labels>
std::vector<std::int64_t> number_labels(const Labels& labels) {
  std::unordered_map<Label, std::int64_t> numbers;
  std::vector<std::int64_t> groups;
  groups.reserve(labels.size());
  for (const auto& label : labels) {
    groups.push_back(numbers.try_emplace(label, std::ssize(numbers)).first->second);
  }
  return groups;
}

std::vector<std::int64_t> groups_of_npy(const io::Bytes& bytes) {
  const io::NpyHeader header = io::parse_npy_header(bytes);
  const io::NpyArray array = io::numbers_of(header);
  if (header.shape.empty() || header.shape[0] != array.count) {
    io::fail("it must hold one label for each row, in one dimension");
  }
  return visit_values(array.values, [&]<class T>(const T* labels) {
    using Label = std::conditional_t<std::is_integral_v<T>, std::uint64_t, double>;
    return number_labels<Label>(std::span(labels, array.count));
  });
}

}  // namespace

std::vector<std::string> read_names(const std::filesystem::path& path,
                                    const std::string& encoding) {
  io::Bytes bytes;
  std::vector<std::string> names;
  io::with_place(path, bytes, [&] {
    bytes = io::decompress(io::load_file(path, {}), {});
    if (bytes.view.starts_with(io::kNpyMagic)) {
      io::fail(
          "names must be text, one a line; write them with numpy.savetxt(path, names, fmt='%s')");
    }
    names = lines_of(bytes, encoding);
  });
  return names;
}

std::vector<std::int64_t> read_groups(const std::filesystem::path& path,
                                      const std::string& encoding) {
  io::Bytes bytes;
  std::vector<std::int64_t> groups;
  io::with_place(path, bytes, [&] {
    bytes = io::decompress(io::load_file(path, {}), {});
    groups = bytes.view.starts_with(io::kNpyMagic)
                 ? groups_of_npy(bytes)
                 : number_labels<std::string_view>(lines_of(bytes, encoding));
  });
  return groups;
}

}  // namespace nearkin
