#include <algorithm>
#include <atomic>
#include <string_view>

#include "io/rows.hpp"
#include "nearkin/io.hpp"
#include "platform/parallel.hpp"

namespace nearkin {
namespace {

using HashedRow = std::pair<std::size_t, std::int64_t>;

template <class T>
std::string_view bytes_of(const std::vector<T>& values) {
  return {reinterpret_cast<const char*>(values.data()), values.size() * sizeof(T)};
}

io::SparseRow nonzeros_of(const MatrixView& matrix, std::int64_t at) {
  io::SparseRow row;
  row.read(matrix, at);
  row.drop_zeros();
  return row;
}

// Among rows that share a hash. Bytes are compared, so that NaN equals itself.
std::int64_t count_repeats(const MatrixView& matrix, std::span<const HashedRow> rows) {
  std::vector<io::SparseRow> distinct;
  for (const HashedRow& hashed : rows) {
    io::SparseRow row = nonzeros_of(matrix, hashed.second);
    const bool is_new = std::ranges::none_of(distinct, [&](const io::SparseRow& other) {
      return row.columns == other.columns && bytes_of(row.values) == bytes_of(other.values);
    });
    if (is_new) distinct.push_back(std::move(row));
  }
  return std::ssize(rows) - std::ssize(distinct);
}

}  // namespace

MatrixSummary summarize(const MatrixView& matrix, int threads) {
  std::vector<HashedRow> hashes(rows_of(matrix));
  std::atomic<std::int64_t> nonzeros = 0;
  std::atomic<std::int64_t> empty_rows = 0;
  with_threads(threads, [&] {
    parallel_for(std::ssize(hashes), 1024, [&](std::int64_t begin, std::int64_t end) {
      const std::hash<std::string_view> hash;
      std::int64_t count = 0;
      for (std::int64_t at = begin; at < end; ++at) {
        const io::SparseRow row = nonzeros_of(matrix, at);
        hashes[at] = {hash(bytes_of(row.columns)) * 31 + hash(bytes_of(row.values)), at};
        count += std::ssize(row.values);
        if (row.values.empty()) ++empty_rows;
      }
      nonzeros += count;
    });
  });
  std::ranges::sort(hashes);
  MatrixSummary summary{.nonzeros = nonzeros, .empty_rows = empty_rows};
  for (auto first = hashes.begin(), last = first; first != hashes.end(); first = last) {
    while (last != hashes.end() && last->first == first->first) ++last;
    if (last - first > 1) summary.repeated_rows += count_repeats(matrix, {first, last});
  }
  return summary;
}

}  // namespace nearkin
