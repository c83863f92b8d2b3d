#pragma once

#include <stdexcept>

namespace nearkin {

/// Bad input or a failure. The message gives the place, the fault and the way out.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// Options that contradict each other, or a name that does not exist.
class UsageError : public Error {
 public:
  using Error::Error;
};

/// The host, the device or the memory budget is too small for the job.
class OutOfMemory : public Error {
 public:
  using Error::Error;
};

/// The caller asked the job to stop.
class Interrupted : public Error {
 public:
  Interrupted() : Error("interrupted") {}
};

}  // namespace nearkin
