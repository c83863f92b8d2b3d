#include "backends/opencl/strength.hpp"

#include <gtest/gtest.h>

namespace nearkin::opencl {
namespace {

// Threads, times the speed of their kernel.
constexpr double kFourAvx2Threads = 4 * 0.7;
constexpr double kSixteenAvx2Threads = 16 * 0.7;
constexpr double kSixteenVnniThreads = 16 * 2.4;

TEST(Strength, SmallGpusLoseToTheCoresBesideThem) {
  const Hardware uhd_630{Vendor::intel, 24, 1150, "portable"};
  const Hardware uhd_770{Vendor::intel, 32, 1550, "dot8"};
  const Hardware vega_8{Vendor::amd, 8, 2000, "portable"};
  const Hardware gt_710{Vendor::nvidia, 1, 954, "portable"};
  EXPECT_LT(strength_of(uhd_630), kFourAvx2Threads);
  EXPECT_LT(strength_of(uhd_770), kSixteenAvx2Threads);
  EXPECT_LT(strength_of(vega_8), kSixteenAvx2Threads);
  EXPECT_LT(strength_of(gt_710), kFourAvx2Threads);
}

TEST(Strength, GraphicsCardsBeatADesktopsCores) {
  const Hardware arc_a770{Vendor::intel, 512, 2400, "dot8"};
  const Hardware mi210{Vendor::amd, 104, 1700, "portable"};
  const Hardware gtx_1080{Vendor::nvidia, 20, 1733, "dot8"};
  const Hardware t4{Vendor::nvidia, 40, 1590, "mma"};
  for (const Hardware& gpu : {arc_a770, mi210, gtx_1080, t4}) {
    EXPECT_GT(strength_of(gpu), kSixteenVnniThreads) << gpu.compute_units << " units";
  }
}

TEST(Strength, AnUnknownMakerOrClockIsStillJudgedBySize) {
  EXPECT_LT(strength_of({Vendor{0x13b5}, 4, 0, "portable"}), kFourAvx2Threads);
  EXPECT_GT(strength_of({Vendor{0x13b5}, 128, 0, "portable"}), kSixteenAvx2Threads);
}

}  // namespace
}  // namespace nearkin::opencl
