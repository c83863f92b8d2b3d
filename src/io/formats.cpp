#include "io/formats.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>

#include "io/fault.hpp"
#include "io/npy.hpp"
#include "io/text.hpp"
#include "io/tokenizer.hpp"

namespace nearkin {
namespace {

// In the order of `Format`.
constexpr std::array kNames{"auto",  "libsvm", "mtx",  "csv",  "npy",   "npz",   "fvecs",
                            "ivecs", "bvecs",  "fbin", "ibin", "u8bin", "i8bin", "csr"};

constexpr std::array<std::pair<std::string_view, Format>, 7> kOtherNames{{
    {"svm", Format::libsvm},
    {"svmlight", Format::libsvm},
    {"mm", Format::mtx},
    {"matrixmarket", Format::mtx},
    {"tsv", Format::csv},
    {"txt", Format::csv},
    {"delimited", Format::csv},
}};

// With a decimal comma it could as well be a time of day and the next field of a CSV file.
bool looks_like_pair(std::string_view word) {
  const std::size_t colon = word.find(':');
  if (colon == 0 || colon == std::string_view::npos) return false;
  const std::string_view index = word.substr(0, colon);
  return (index == "qid" || std::ranges::all_of(index, io::is_digit)) &&
         word.find_first_of(",;\"") == std::string_view::npos;
}

// For a word that looks like a pair: "9:30" or "09:30:15", and what may follow.
bool looks_like_time(std::string_view word) {
  const std::size_t colon = word.find(':');
  const std::string_view minutes = word.substr(colon + 1, 3);
  return colon <= 2 && std::ranges::find_if_not(minutes, io::is_digit) - minutes.begin() == 2 &&
         minutes[0] < '6' && !minutes.ends_with('.');
}

}  // namespace

const char* name_of(Format format) { return kNames.at(static_cast<std::size_t>(format)); }

Format parse_format(std::string_view name) {
  const Format format = io::format_of_extension(io::lowercase(name));
  if (format == Format::automatic && name != kNames[0]) {
    throw UsageError(
        fmt::format("unknown format '{}'; choose from {}", name, fmt::join(kNames, ", ")));
  }
  return format;
}

namespace io {

std::string extension_of(const std::filesystem::path& path) {
  return lowercase(path.extension().string()).erase(0, 1);
}

Format format_of_extension(std::string_view extension) {
  for (const auto& [name, format] : kOtherNames) {
    if (name == extension) return format;
  }
  const auto* const found = std::ranges::find(kNames, extension);
  return found == kNames.end() ? Format::automatic : static_cast<Format>(found - kNames.begin());
}

Format format_of_name(const std::filesystem::path& path) {
  std::string extension = extension_of(path);
  if (extension == "gz" || extension == "bz2" || extension == "xz" || extension == "zst") {
    extension = extension_of(path.stem());
  }
  return extension == "txt" ? Format::automatic : format_of_extension(extension);
}

Format format_of_signature(std::string_view bytes) {
  constexpr std::size_t kTarMagicAt = 257;
  if (bytes.starts_with(kNpyMagic)) return Format::npy;
  if (bytes.starts_with("PK\x03\x04")) return Format::npz;
  if (bytes.starts_with("\x89HDF")) {
    fail(
        "this is HDF5, which nearkin reads through Python: "
        "nearkin.knn_graph(h5py.File(path)['train'][:]), or anndata.read_h5ad(path).X");
  }
  if (bytes.starts_with("PAR1") && bytes.ends_with("PAR1")) {
    fail(
        "this is Parquet, which nearkin reads through Python: "
        "nearkin.knn_graph(pandas.read_parquet(path).to_numpy())");
  }
  if (bytes.size() > kTarMagicAt && bytes[kTarMagicAt - 1] == '\0' &&
      bytes.substr(kTarMagicAt).starts_with("ustar")) {
    fail("this is a tar archive; unpack it first");
  }
  return Format::automatic;
}

Format format_of_text(std::string_view text) {
  constexpr int kSampleLines = 100;
  text = text.substr(0, std::size_t{1} << 20);
  if (lowercase(text.substr(0, 256)).find("%matrixmarket") != std::string::npos) return Format::mtx;
  // A line with a label alone could be in either format, and has no vote.
  int sparse_lines = 0;
  int other_lines = 0;
  bool may_be_times = true;
  for (Tokenizer line(text); !line.at_end() && sparse_lines + other_lines < kSampleLines;
       line.next_line()) {
    if (!line.skip_blanks() || line.at('#')) continue;
    const std::string_view first = line.word();
    int pairs = looks_like_pair(first) ? 1 : 0;
    int others = 0;
    if (pairs > 0) may_be_times &= looks_like_time(first);
    // What comes before the time in "1.5,2,2024-01-31 10:30" is no label.
    const bool is_labelled = pairs > 0 || to_number(first) ||
                             first.find_first_not_of("0123456789,") == std::string_view::npos;
    while (line.skip_blanks() && !line.at('#')) {
      const std::string_view word = line.word();
      if (looks_like_pair(word)) may_be_times &= looks_like_time(word);
      ++(looks_like_pair(word) && (is_labelled || !looks_like_time(word)) ? pairs : others);
    }
    if (pairs + others > 0) ++(pairs > others ? sparse_lines : other_lines);
  }
  if (sparse_lines == 0 || sparse_lines < other_lines) return Format::csv;
  return may_be_times ? Format::automatic : Format::libsvm;
}

bool is_text(Format format) { return format >= Format::libsvm && format <= Format::csv; }

bool lacks_signature(Format format) { return format >= Format::fvecs; }

Scalar stored_type(Format format) {
  if (format == Format::ivecs || format == Format::ibin) return Scalar::int32;
  if (format == Format::bvecs || format == Format::u8bin) return Scalar::uint8;
  return format == Format::i8bin ? Scalar::int8 : Scalar::float32;
}

}  // namespace io
}  // namespace nearkin
