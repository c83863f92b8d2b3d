#include <algorithm>
#include <array>

#include "corpus/order/order.hpp"
#include "math/filter.h"
#include "platform/parallel.hpp"

namespace nearkin {

Array<int> order_leaves_by_norm(const CheckedRows& checked) {
  Array<int> order(checked.size());
  parallel_for(checked.size(), kLeafRows, [&](std::int64_t begin, std::int64_t end) {
    std::array<std::uint64_t, kLeafRows> room{};
    const std::span ranked = std::span(room).first(end - begin);  // A key above each row.
    std::ranges::transform(
        std::span(checked.kept).subspan(begin, ranked.size()), ranked.begin(),
        [&](int row) { return std::uint64_t{checked.survey.norm_keys[row]} << 32 | row; });
    std::ranges::sort(ranked);
    std::ranges::transform(ranked, order.begin() + begin,
                           [](std::uint64_t both) { return static_cast<int>(both & UINT32_MAX); });
  });
  return order;
}

}  // namespace nearkin
