#include "harness.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>

#include "io/rows.hpp"
#include "io/source.hpp"
#include "platform/parallel.hpp"
#include "platform/scalar.hpp"

namespace nearkin::fuzz {
namespace {

void require(bool condition) {
  if (!condition) std::abort();
}

ReadOptions options_for(const Input& input, Format format) {
  const auto is_set = [&](int bit) { return (input.flags >> bit & 1) != 0; };
  const bool coin = input.choice % 2 == 0;
  const std::string column = input.choice < 16 ? std::to_string(input.choice - 4) : "a";
  ReadOptions options{.format = format, .transpose = is_set(1)};
  if (is_set(2)) options.max_rows = 1 + input.choice % 4;
  if (is_set(3)) options.skip_columns = {column};
  if (is_set(4)) options.id_column = column;
  if (is_set(5)) options.header = coin;
  if (is_set(5)) options.index_base = coin ? 0 : 1;
  if (is_set(6)) options.decimal = coin ? '.' : ',';
  if (!is_set(7)) return options;
  // The rarer options share the last bit.
  const int rare = input.choice / 32;
  if (rare == 0) options.columns = 1 + input.choice;
  if (rare == 1) options.use_columns = {std::to_string(input.choice % 8 - 4), coin ? "0" : "a"};
  if (rare == 2) options.skip_rows = {input.choice % 8 - 4, input.choice / 8 % 4};
  if (rare == 3) options.delimiter = std::string_view(",;\t :|#%")[input.choice % 8];
  if (rare == 4) options.totals = coin ? Totals::keep : Totals::skip;
  if (rare == 5) options.quoted_newlines = coin;
  if (rare == 6) options.encoding = coin ? "latin1" : "UTF-16LE";
  return options;
}

// Reads every value, so that the sanitizers see a view that is larger than its memory.
void check(const Dataset& dataset) {
  const Matrix& matrix = dataset.matrix;
  require(dataset.row_names.empty() || std::ssize(dataset.row_names) == matrix.rows());
  io::SparseRow row;
  const std::int64_t step = matrix.rows() / 4096 + 1;
  for (std::int64_t at = matrix.rows() - 1; at >= 0; at -= step) {
    row.load(matrix, at);
    require(row.columns.empty() || (row.columns[0] >= 0 && row.columns.back() < matrix.columns()));
    if (const auto* csr = std::get_if<CsrView>(&matrix.view())) {
      std::int64_t entry = index_at(csr->offsets, at);
      for (const std::int64_t column : row.columns)
        require(column == index_at(csr->indices, entry++));
      require(entry == index_at(csr->offsets, at + 1));
    }
  }
}

template <class Read>
void refuse_or_read(Read read) {
  try {
    with_threads(1, read);
  } catch (const OutOfMemory&) {
    std::abort();
  } catch (const Error& error) {
    require(error.what()[0] != '\0');
  }
}

void parse(const Input& input, Format format) {
  refuse_or_read([&] {
    const ReadOptions options = options_for(input, format);
    // Aligned as a mapped file is, and with no slack at the end.
    const auto copy =
        std::make_shared<std::vector<char>>(input.content.begin(), input.content.end());
    const io::Source source("input", {{copy->data(), copy->size()}, copy}, options);
    check(source.parse({.options = options, .is_array = (input.flags & 1) != 0}));
  });
}

}  // namespace

void libsvm(const Input& input) { parse(input, Format::libsvm); }
void mtx(const Input& input) { parse(input, Format::mtx); }
void delimited(const Input& input) { parse(input, Format::csv); }
void npy(const Input& input) { parse(input, Format::npy); }
void npz(const Input& input) { parse(input, Format::npz); }

void vectors(const Input& input) {
  parse(input, static_cast<Format>(static_cast<int>(Format::fvecs) + input.choice % 8));
}

void unnamed(const Input& input) {
  parse(input, Format::automatic);
  static const int file = memfd_create("labels", 0);
  require(ftruncate(file, 0) == 0 &&
          pwrite(file, input.content.data(), input.content.size(), 0) == std::ssize(input.content));
  const std::string path = "/proc/self/fd/" + std::to_string(file);
  if (input.choice % 4 == 0) refuse_or_read([&] { read_groups(path); });
  if (input.choice % 4 == 1) refuse_or_read([&] { read_names(path); });
}

}  // namespace nearkin::fuzz
