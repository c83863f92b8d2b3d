// Files with a name or a label for each row.

#include <fmt/format.h>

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

struct Groups {
  std::vector<std::int64_t> numbers;  // Of each row's label, from 0.
  std::vector<std::string> names;     // Of each label. That of a number is its shortest text.
};

template <class Label, class Labels>
Groups number_labels(const Labels& labels) {
  std::unordered_map<Label, std::int64_t> numbers;
  Groups groups;
  groups.numbers.reserve(labels.size());
  for (const auto& label : labels) {
    const auto [found, is_new] = numbers.try_emplace(label, std::ssize(numbers));
    groups.numbers.push_back(found->second);
    // Zero has one name, whichever its sign is.
    if (is_new)
      groups.names.push_back(fmt::to_string(found->first == Label() ? Label() : found->first));
  }
  return groups;
}

Groups groups_of_npy(const io::Bytes& bytes) {
  const io::NpyHeader header = io::parse_npy_header(bytes);
  const io::NpyArray array = io::numbers_of(header);
  if (header.shape.empty() || header.shape[0] != array.count) {
    io::fail("it must hold one label for each row, in one dimension");
  }
  return visit_values(array.values, [&]<class T>(const T* labels) {
    using Integer = std::conditional_t<std::is_signed_v<T>, std::int64_t, std::uint64_t>;
    using Label = std::conditional_t<std::is_integral_v<T>, Integer, double>;
    return number_labels<Label>(std::span(labels, array.count));
  });
}

Groups groups_in(const std::filesystem::path& path, const std::string& encoding) {
  io::Bytes bytes;
  Groups groups;
  io::with_place(path, bytes, [&] {
    bytes = io::decompress(io::load_file(path, {}), {});
    groups = bytes.view.starts_with(io::kNpyMagic)
                 ? groups_of_npy(bytes)
                 : number_labels<std::string_view>(lines_of(bytes, encoding));
  });
  return groups;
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
  return groups_in(path, encoding).numbers;
}

std::pair<std::vector<std::int64_t>, std::vector<std::int64_t>> read_search_groups(
    const std::filesystem::path& path, const std::filesystem::path& query_path,
    const std::string& encoding) {
  Groups data = groups_in(path, encoding);
  Groups queries = groups_in(query_path, encoding);
  const std::int64_t known = std::ssize(data.names);
  data.names.insert(data.names.end(), queries.names.begin(), queries.names.end());
  const std::vector<std::int64_t> shared = number_labels<std::string_view>(data.names).numbers;
  for (std::int64_t& number : data.numbers) number = shared[number];
  for (std::int64_t& number : queries.numbers) number = shared[known + number];
  return {std::move(data.numbers), std::move(queries.numbers)};
}

}  // namespace nearkin
