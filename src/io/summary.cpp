#include <algorithm>
#include <atomic>
#include <string_view>

#include "io/rows.hpp"
#include "nearkin/io.hpp"
#include "platform/equal_items.hpp"
#include "platform/parallel.hpp"

namespace nearkin {
namespace {

template <class T>
std::string_view bytes_of(const std::vector<T>& values) {
  return {reinterpret_cast<const char*>(values.data()), values.size() * sizeof(T)};
}

io::SparseRow nonzeros_of(const MatrixView& matrix, std::int64_t at) {
  io::SparseRow row;
  row.load(matrix, at);
  row.drop_zeros();
  return row;
}

}  // namespace

MatrixSummary summarize(const MatrixView& matrix, int threads) {
  Array<std::uint64_t> hashes(rows_of(matrix));
  std::int64_t repeats = 0;
  std::atomic<std::int64_t> nonzeros = 0;
  std::atomic<std::int64_t> empty_rows = 0;
  with_threads(threads, [&] {
    parallel_for(std::ssize(hashes), 1024, [&](std::int64_t begin, std::int64_t end) {
      const std::hash<std::string_view> hash;
      std::int64_t count = 0;
      for (std::int64_t at = begin; at < end; ++at) {
        const io::SparseRow row = nonzeros_of(matrix, at);
        hashes[at] = hash(bytes_of(row.columns)) * 31 + hash(bytes_of(row.values));
        count += std::ssize(row.values);
        if (row.values.empty()) ++empty_rows;
      }
      nonzeros += count;
    });
    // Bytes are compared, so that NaN equals itself.
    repeats = find_equal_items(hashes, 1, [&](int i, int j) {
                const io::SparseRow a = nonzeros_of(matrix, i);
                const io::SparseRow b = nonzeros_of(matrix, j);
                return a.columns == b.columns && bytes_of(a.values) == bytes_of(b.values);
              }).repeats;
  });
  return {.nonzeros = nonzeros, .empty_rows = empty_rows, .repeated_rows = repeats};
}

}  // namespace nearkin
