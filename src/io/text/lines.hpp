// Text as lines, cut into pieces that threads parse straight into the final arrays.
#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <span>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include "nearkin/array.hpp"

namespace nearkin::io {

// Removes the first line from `text` and returns it, without its end.
std::string_view take_line(std::string_view& text);
// Without the blanks, no-break spaces included, at either end.
std::string_view trim(std::string_view text);
std::string lowercase(std::string_view text);
// A short, printable form of the file's text, in quotes, for a message.
std::string quote(std::string_view text);

std::int64_t count_bytes(std::string_view text, char byte);

// Whole lines, about a megabyte at a time.
std::vector<std::string_view> split_lines(std::string_view text);

// Calls `parse` for each piece in parallel, and throws what the first piece to fail threw.
void for_each_piece(std::size_t pieces, const std::stop_token& stop,
                    const std::function<void(std::size_t)>& parse);

// A piece's share of an array. Its room is an upper bound that is cheap to count.
struct Slot {
  std::int64_t begin = 0;
  std::int64_t room = 0;
  std::int64_t used = 0;
};

// Lays the slots end to end, and returns their total room.
std::int64_t place_slots(std::span<Slot> slots);

// Slots for rows that take a line, and at least `least_bytes` bytes, each.
std::vector<Slot> slots_for_lines(std::span<const std::string_view> pieces,
                                  std::int64_t least_bytes, const std::stop_token& stop);

// Moves the used parts of the slots together. Each unit of a slot is `width` values.
template <class T>
void close_gaps(Array<T>& values, std::span<const Slot> slots, std::int64_t width = 1) {
  std::int64_t size = 0;
  for (const Slot& slot : slots) {
    if (slot.begin * width != size) {
      std::copy_n(values.data() + slot.begin * width, slot.used * width, values.data() + size);
    }
    size += slot.used * width;
  }
  values.resize(size);
}

}  // namespace nearkin::io
