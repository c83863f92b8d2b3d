// The fixture that runs one test on every kernel of every back end.
#pragma once

#include <gtest/gtest.h>

#include <initializer_list>
#include <ostream>
#include <string>
#include <vector>

#include "nearkin/graph.hpp"
#include "reference.hpp"

namespace nearkin::test {

struct Kernel {
  Backend backend;
  const char* name;
};

// Such as "cpu_avx2".
std::ostream& operator<<(std::ostream& out, const Kernel& kernel);
std::ostream& operator<<(std::ostream& out, const Neighbor& neighbor);

// All that exist, whether or not this machine can run them.
std::vector<Kernel> all_kernels();

inline constexpr std::initializer_list<Storage> kDenseAndSparse{Storage::row_major, Storage::csr32};

class EveryKernel : public testing::TestWithParam<Kernel> {
 protected:
  // Skips the test where no device has the kernel.
  void SetUp() override;

  bool on_cpu() const { return GetParam().backend == Backend::cpu; }
  bool is_hybrid() const { return std::string_view(GetParam().name) == "hybrid"; }
  // `options`, sent to the kernel under test.
  Options here(Options options = {}) const;
  // Those that can be forced for `job`.
  std::vector<Route> routes_for(const Job& job) const;
  // The options of `job` for the planner's choice, and then for each route that can be forced.
  std::vector<Options> variants_of(const Job& job) const;

  // Every variant must satisfy the reference.
  void expect_right(const Job& job) const;
  // Stored dense and sparse, every variant's first rows must also be `lists`.
  void expect_lists(const Table& table, const Options& options, const std::vector<List>& lists,
                    Scalar type = Scalar::float64) const;

 private:
  int device_ = 0;
};

// For a failure's message.
std::string describe(const Job& job, const Options& options);

// The message of the `Failure` that `call` must throw.
template <class Failure, class Call>
std::string message_of(const Call& call) {
  try {
    call();
  } catch (const Failure& failure) {
    return failure.what();
  }
  ADD_FAILURE() << "nothing was thrown";
  return "";
}

testing::AssertionResult mentions(const std::string& message,
                                  std::initializer_list<const char*> parts);

}  // namespace nearkin::test

// Tests of `Suite` are named like On/Suite.Test/cpu_avx2.
#define NEARKIN_ON_EVERY_KERNEL(Suite)                                  \
  INSTANTIATE_TEST_SUITE_P(On, Suite, testing::ValuesIn(all_kernels()), \
                           testing::PrintToStringParamName())
