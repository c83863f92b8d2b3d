#include "backends/cpu/meetings.hpp"

#include <algorithm>
#include <bit>
#include <numeric>
#include <span>

#include "math/apart.h"
#include "platform/clones.hpp"
#include "platform/numbers.hpp"

namespace nearkin::cpu {
namespace {

constexpr int kRanks = 16;

// Ranks the rows of `b` by how deep into `a` they lie or reach, and gives those that meet no row
// of it `kRanks`.
NEARKIN_VECTOR_CLONES void rank_rows(AxisRows a, AxisRows b, Contact contact,
                                     int* __restrict ranks) {
  std::array<float, kPanelRows> depths;
  int deepest = 0;
  for (int row = 0; row < kPanelRows; ++row) {
    const float farthest = -farthest_place(-b.places[row], b.reaches[row], a.spread);
    const bool is_apart = (contact.farthest < b.places[row]) & (contact.place < farthest);
    const float depth = std::max(contact.farthest - b.places[row], contact.place - farthest);
    depths[row] = depth > 0 ? depth : 0;
    deepest = std::max(deepest, std::bit_cast<int>(depths[row]));
    ranks[row] = is_apart ? kRanks : 0;
  }
  const float unit = kRanks / std::bit_cast<float>(deepest);
  for (int row = 0; row < kPanelRows; ++row) {
    const float rank = kRanks - depths[row] * unit;  // An infinite reach makes NaN.
    const float within = rank > 0 ? rank : 0;
    ranks[row] = std::max(ranks[row], static_cast<int>(within < kRanks - 1 ? within : kRanks - 1));
  }
}

// A strip must meet every row that its foremost one does. Strips of rows that lie side by side
// along the axis meet about half as many as stored ones.
void line_up(const Kernels& kernels, AxisRows a, AxisRows b, const Lobe& b_lobe, Contact contact,
             Meetings& meetings) {
  std::array<int, kPanelRows> ranks;
  rank_rows(a, b, contact, ranks.data());
  std::array<std::uint8_t, kPanelRows> rows;
  int size = 0;
  for (int row = b_lobe.begin; row < b_lobe.end; ++row) {
    rows[size] = static_cast<std::uint8_t>(row);
    size += ranks[row] < kRanks ? 1 : 0;
  }
  std::array<int, kRanks + 1> starts{};
  for (const int row : std::span(rows).first(size)) ++starts[ranks[row] + 1];
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  alignas(64) std::array<float, kPanelRows> places;
  alignas(64) std::array<float, kPanelRows> reaches{};
  places.fill(INFINITY);
  meetings.line.fill(0);
  for (const std::uint8_t row : std::span(rows).first(size)) {
    const int at = starts[ranks[row]]++;
    meetings.line[at] = row;
    places[at] = b.places[row];
    reaches[at] = b.reaches[row];
  }
  meetings.line_size = size;
  meetings.count =
      size == 0
          ? 0
          : kernels.meet(a, {places.data(), reaches.data(), b.spread}, meetings.masks).meetings;
}

std::uint64_t bits_below(int count) {
  return count >= 64 ? ~std::uint64_t{0} : (std::uint64_t{1} << std::max(count, 0)) - 1;
}

}  // namespace

Meetings every_meeting() {
  Meetings meetings;
  meetings.count = kPanelStrips * kPanelRows;
  for (auto& strip : meetings.masks) std::ranges::fill(strip, ~std::uint64_t{0});
  return meetings;
}

Meetings meetings_along(const Kernels& kernels, AxisRows a, const Lobe& a_lobe, AxisRows b,
                        const Lobe& b_lobe, bool may_line_up) {
  // With fewer there is too little to save, and with more the axis parts too little.
  constexpr int kLeastMeetings = 160;
  const int every = (a_lobe.end - a_lobe.begin) * ceil_div(b_lobe.end - b_lobe.begin, kStripRows);
  Meetings meetings;
  const Contact contact = kernels.meet(a, b, meetings.masks);
  meetings.count = contact.meetings;
  meetings.a_begin = a_lobe.begin;
  meetings.a_end = a_lobe.end;
  if (meetings.count == 0) return meetings;
  // No pair may come up twice. Stored strips can mix two lobes, and an infinite reach meets even
  // the rows that were moved away.
  if (b_lobe.is_part ||
      (may_line_up && kLeastMeetings <= meetings.count && meetings.count <= every - every / 14)) {
    line_up(kernels, a, b, b_lobe, contact, meetings);
  }
  for (int word = 0; a_lobe.is_part && word < kPanelRows / 64; ++word) {
    const std::uint64_t own =
        bits_below(a_lobe.end - 64 * word) & ~bits_below(a_lobe.begin - 64 * word);
    for (auto& strip : meetings.masks) strip[word] &= own;
  }
  return meetings;
}

}  // namespace nearkin::cpu
