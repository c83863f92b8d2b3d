#include "io/text/encoding.hpp"

#include <iconv.h>

#include <algorithm>
#include <atomic>

#include "io/fault.hpp"
#include "platform/parallel.hpp"

namespace nearkin::io {
namespace {

using namespace std::string_view_literals;

std::string encoding_of(std::string_view content, const std::string& named) {
  if (content.starts_with(kByteOrderMark)) return "";
  if (content.starts_with("\xff\xfe\0\0"sv) || content.starts_with("\0\0\xfe\xff"sv))
    return "UTF-32";
  return content.starts_with("\xff\xfe") || content.starts_with("\xfe\xff") ? "UTF-16" : named;
}

Bytes to_utf8(std::string_view text, const std::string& encoding) {
  iconv_t converter = iconv_open("UTF-8", encoding.c_str());
  if (reinterpret_cast<std::intptr_t>(converter) == -1) {
    throw UsageError(
        fmt::format("iconv knows no encoding '{}'; {} takes names such as latin1, "
                    "cp1252 or UTF-16LE",
                    encoding, option("encoding")));
  }
  const std::unique_ptr<void, int (*)(iconv_t)> guard(converter, iconv_close);
  char* in = const_cast<char*>(text.data());
  std::size_t in_left = text.size();
  // No encoding takes fewer than a quarter of UTF-8's bytes, and untouched room costs no memory.
  Array<char> result(4 * text.size());
  char* out = result.data();
  std::size_t out_left = result.size();
  if (in_left > 0 && iconv(converter, &in, &in_left, &out, &out_left) == SIZE_MAX) {
    fail("line {} is not {} text", 1 + std::count(result.data(), out, '\n'), encoding);
  }
  result.resize(result.size() - out_left);
  return Bytes::own(std::move(result));
}

bool is_lone_return(std::string_view text, std::size_t at) {
  return text[at] == '\r' && at + 1 < text.size() && text[at + 1] != '\n';
}

bool has_lone_return(std::string_view text) {
  std::atomic<bool> found = false;
  parallel_for(std::ssize(text), 1 << 20, [&](std::int64_t begin, std::int64_t end) {
    const std::string_view head = text.substr(0, end);
    for (auto at = head.find('\r', begin); at < head.size(); at = head.find('\r', at + 1)) {
      if (is_lone_return(text, at)) found.store(true, std::memory_order_relaxed);
    }
  });
  return found;
}

}  // namespace

bool is_binary(std::string_view content, const std::string& encoding) {
  const std::string_view head = content.substr(0, 4096);
  if (!encoding_of(head, encoding).empty() || head.find('\0') == std::string_view::npos)
    return false;
  const bool alternates = head.size() >= 4 && (head[0] == 0) != (head[1] == 0) &&
                          (head[0] == 0) == (head[2] == 0) && (head[1] == 0) == (head[3] == 0);
  if (!alternates) return true;
  fail("every other byte is NUL; if this is text, use {}",
       option("encoding", head[0] == 0 ? "UTF-16BE" : "UTF-16LE"));
}

Bytes as_text(Bytes bytes, const std::string& encoding) {
  if (const std::string from = encoding_of(bytes.view, encoding); !from.empty()) {
    bytes = to_utf8(bytes.view, from);
  }
  while (bytes.view.starts_with(kByteOrderMark)) bytes.view.remove_prefix(kByteOrderMark.size());
  if (bytes.view.ends_with('\x1a')) bytes.view.remove_suffix(1);  // The end of a file, to DOS.
  if (!has_lone_return(bytes.view)) return bytes;
  Array<char> copy(bytes.view.size());
  for (std::size_t at = 0; at < copy.size(); ++at) {
    copy[at] = is_lone_return(bytes.view, at) ? '\n' : bytes.view[at];
  }
  return Bytes::own(std::move(copy));
}

}  // namespace nearkin::io
