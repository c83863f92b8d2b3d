#include "io/text/lines.hpp"

#include <atomic>
#include <exception>
#include <mutex>

#include "io/fault.hpp"
#include "platform/parallel.hpp"

namespace nearkin::io {
namespace {

constexpr std::size_t kPieceBytes = std::size_t{1} << 20;

}  // namespace

std::string_view take_line(std::string_view& text) {
  const std::string_view line = text.substr(0, text.find('\n'));
  text.remove_prefix(std::min(line.size() + 1, text.size()));
  return line;
}

std::string_view trim(std::string_view text) {
  const auto is_visible = [](char c) { return c > ' ' && c <= '~'; };
  if (!text.empty() && is_visible(text.front()) && is_visible(text.back())) return text;
  for (std::size_t before = 0; before != text.size();) {
    before = text.size();
    for (const std::string_view blank : {" ", "\t", "\r", "\xc2\xa0"}) {
      while (text.starts_with(blank)) text.remove_prefix(blank.size());
      while (text.ends_with(blank)) text.remove_suffix(blank.size());
    }
  }
  return text;
}

std::string lowercase(std::string_view text) {
  std::string result(text);
  for (char& c : result) c = c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
  return result;
}

std::string quote(std::string_view text) {
  constexpr std::size_t kLongest = 40;
  // fmt escapes control characters and invalid UTF-8, and adds double quotes.
  const std::string shown = fmt::format("{:?}", text.substr(0, kLongest));
  return fmt::format("'{}{}'", shown.substr(1, shown.size() - 2),
                     text.size() > kLongest ? "..." : "");
}

std::int64_t count_bytes(std::string_view text, char byte) {
  // Sums of one byte let the compiler use every lane of a vector.
  constexpr std::size_t kBlock = 240;
  std::int64_t count = 0;
  for (; text.size() >= kBlock; text.remove_prefix(kBlock)) {
    std::uint8_t in_block = 0;
    for (std::size_t at = 0; at < kBlock; ++at) in_block += text[at] == byte ? 1 : 0;
    count += in_block;
  }
  return count + std::count(text.begin(), text.end(), byte);
}

std::vector<std::string_view> split_lines(std::string_view text) {
  std::vector<std::string_view> pieces;
  while (!text.empty()) {
    pieces.push_back(text.substr(0, std::min(text.find('\n', kPieceBytes), text.size()) + 1));
    text.remove_prefix(pieces.back().size());
  }
  return pieces;
}

void for_each_piece(std::size_t pieces, const std::stop_token& stop,
                    const std::function<void(std::size_t)>& parse) {
  std::mutex mutex;
  std::atomic<std::size_t> first_failed = pieces;
  std::exception_ptr failure;
  parallel_for(static_cast<std::int64_t>(pieces), 1, [&](std::size_t piece, std::size_t /*end*/) {
    if (stop.stop_requested()) throw Interrupted();
    if (piece > first_failed) return;
    try {
      parse(piece);
    } catch (...) {
      const std::lock_guard lock(mutex);
      if (piece > first_failed) return;
      first_failed = piece;
      failure = std::current_exception();
    }
  });
  if (failure) std::rethrow_exception(failure);
}

std::int64_t place_slots(std::span<Slot> slots) {
  std::int64_t total = 0;
  for (Slot& slot : slots) slot.begin = std::exchange(total, total + slot.room);
  return total;
}

std::vector<Slot> slots_for_lines(std::span<const std::string_view> pieces,
                                  std::int64_t least_bytes, const std::stop_token& stop) {
  std::vector<Slot> slots(pieces.size());
  for_each_piece(pieces.size(), stop, [&](std::size_t at) {
    const std::int64_t lines = count_bytes(pieces[at], '\n') + (pieces[at].ends_with('\n') ? 0 : 1);
    // One more, for the row that is being written when it turns out to be too short.
    slots[at].room = std::min(lines, std::ssize(pieces[at]) / least_bytes + 2);
  });
  return slots;
}

}  // namespace nearkin::io
