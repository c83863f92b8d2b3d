#include "platform/numbers.hpp"

#include <gtest/gtest.h>

namespace nearkin {
namespace {

TEST(Sizes, ANeedLooksLargerThanWhatFallsJustShortOfIt) {
  EXPECT_EQ(format_bytes(4'800'001), "4.6MiB");
  EXPECT_EQ(format_bytes(4'800'000, Rounded::down), "4.5MiB");
}

TEST(Sizes, WhatWasTypedComesBack) {
  for (const Rounded rounded : {Rounded::up, Rounded::down}) {
    EXPECT_EQ(format_bytes(1, rounded), "1B");
    EXPECT_EQ(format_bytes(1126, rounded), "1.1KiB");
    EXPECT_EQ(format_bytes(1'153'433, rounded), "1.1MiB");
    EXPECT_EQ(format_bytes(std::size_t{2} << 30, rounded), "2GiB");
  }
}

}  // namespace
}  // namespace nearkin
