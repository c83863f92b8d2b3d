#pragma once

#include "tuning/optimizations.hpp"

namespace nearkin::test {

// Sets an optimisation's switch for as long as it lives, and counts its uses meanwhile.
class Switched {
 public:
  explicit Switched(Optimization optimization, Switch position = Switch::on)
      : optimization_(optimization), before_(count_of(optimization)) {
    switch_to(optimization, position);
  }
  Switched(const Switched&) = delete;
  Switched& operator=(const Switched&) = delete;
  ~Switched() { switch_to(optimization_, Switch::on); }

  std::int64_t uses() const { return count_of(optimization_) - before_; }

 private:
  Optimization optimization_;
  std::int64_t before_;
};

}  // namespace nearkin::test
