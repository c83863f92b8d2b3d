// How a parser reports bad input without knowing the file's name or counting its lines.
#pragma once

#include <fmt/format.h>

#include <string>
#include <utility>

#include "nearkin/error.hpp"
#include "platform/option_names.hpp"

namespace nearkin::io {

class Fault : public Error {
 public:
  Fault(const char* at, const std::string& message) : Error(message), at_(at) {}

  // A place in the text that is being read, or null.
  const char* at() const { return at_; }

 private:
  const char* at_;
};

template <class... Args>
[[noreturn]] void fail_at(const char* at, fmt::format_string<Args...> format, Args&&... args) {
  throw Fault(at, fmt::format(format, std::forward<Args>(args)...));
}

template <class... Args>
[[noreturn]] void fail(fmt::format_string<Args...> format, Args&&... args) {
  throw Fault(nullptr, fmt::format(format, std::forward<Args>(args)...));
}

}  // namespace nearkin::io
