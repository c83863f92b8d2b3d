// Runs a test on each back end, with its arrays on the host and in the device's memory.
#pragma once

#include <gmock/gmock.h>

#include <vector>

#include "nearkin/ops.hpp"
#include "platform/device/device.hpp"

namespace nearkin::ops {

struct Place {
  Backend backend;
  Memory memory;
};

// A copy of some values in the place's memory. Except on OpenCL, whose buffers have no addresses,
// it starts `shift` entries past an aligned address.
template <class T>
class Placed {
 public:
  Placed(const Place& place, const std::vector<T>& values, int shift);

  ArrayView<T> view() const { return view_; }
  std::vector<T> read() const;

 private:
  int shift_;
  mutable std::vector<T> host_;
  device::Device* device_ = nullptr;
  device::Buffer buffer_;
  ArrayView<T> view_;
};

class EveryPlace : public testing::TestWithParam<Place> {
 protected:
  void SetUp() override;

  static Options options() { return {.backend = GetParam().backend}; }

  template <class T>
  static Placed<T> place(const std::vector<T>& values, int shift = 0) {
    return {GetParam(), values, shift};
  }
};

// Suites by cost. compute-sanitizer has time for `Small`, and Oclgrind for `Small.EveryKernel*`.
class Small : public EveryPlace {};
class Large : public EveryPlace {};

template <class Function>
void for_each_type(const Function& function) {
  function(std::int32_t{});
  function(std::int64_t{});
  function(float{});
  function(double{});
}

}  // namespace nearkin::ops
