// The list of the formats.

#include <fmt/ranges.h>

#include <algorithm>

#include "io/format.hpp"
#include "io/text/lines.hpp"

namespace nearkin {
namespace io {

FileFormat libsvm_format();
FileFormat matrix_market_format();
FileFormat csv_format();
FileFormat npy_format();
FileFormat npz_format();
FileFormat vecs_format(const char* name, Scalar type);
FileFormat bin_format(const char* name, Scalar type);
FileFormat big_ann_csr_format();
FileFormat parquet_format();
FileFormat hdf5_format();

namespace {

// Those that `Format` has a name for come first, in its order. A new one goes at the end.
std::deque<FileFormat>& registry() {
  static std::deque<FileFormat> list{libsvm_format(),
                                     matrix_market_format(),
                                     csv_format(),
                                     npy_format(),
                                     npz_format(),
                                     vecs_format("fvecs", Scalar::float32),
                                     vecs_format("ivecs", Scalar::int32),
                                     vecs_format("bvecs", Scalar::uint8),
                                     bin_format("fbin", Scalar::float32),
                                     bin_format("ibin", Scalar::int32),
                                     bin_format("u8bin", Scalar::uint8),
                                     bin_format("i8bin", Scalar::int8),
                                     big_ann_csr_format(),
                                     parquet_format(),
                                     hdf5_format()};
  return list;
}

}  // namespace

const std::deque<FileFormat>& formats() { return registry(); }

const FileFormat& format_of(Format format) {
  return formats().at(static_cast<std::size_t>(format) - 1);
}

Format register_format(FileFormat format) {
  const auto at = std::ranges::find(formats(), format.name, &FileFormat::name) - formats().begin();
  if (at == std::ssize(formats())) registry().emplace_back();
  registry()[at] = std::move(format);
  return static_cast<Format>(at + 1);
}

std::string extension_of(const std::filesystem::path& path) {
  return lowercase(path.extension().string()).erase(0, 1);
}

Format format_of_extension(std::string_view extension) {
  for (std::size_t at = 0; at < formats().size(); ++at) {
    if (std::ranges::count(formats()[at].extensions, extension) > 0) {
      return static_cast<Format>(at + 1);
    }
  }
  return Format::automatic;
}

bool obeys(const FileFormat& format, std::string_view keyword) {
  return std::ranges::count(format.options, keyword) > 0;
}

std::string extensions_for(Content content) {
  std::vector<std::string> all;
  for (const FileFormat& format : formats()) {
    if (std::ranges::count(format.contents, content) == 0) continue;
    for (const std::string& extension : format.extensions) all.push_back("." + extension);
  }
  return fmt::format("{}", fmt::join(all, " "));
}

}  // namespace io

const char* name_of(Format format) {
  return format == Format::automatic ? "auto" : io::format_of(format).name.c_str();
}

Format parse_format(std::string_view name) {
  const std::string word = io::lowercase(name);
  std::vector<std::string_view> names;
  for (std::size_t at = 0; at <= io::formats().size(); ++at) {
    if (names.emplace_back(name_of(static_cast<Format>(at))) == word)
      return static_cast<Format>(at);
  }
  if (const Format format = io::format_of_extension(word); format != Format::automatic) {
    return format;
  }
  throw UsageError(
      fmt::format("unknown format '{}'; choose from {}", name, fmt::join(names, ", ")));
}

}  // namespace nearkin
