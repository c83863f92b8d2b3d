// The 8-bit filter over one kind of sketch: rows of one leaf against strip after strip.
#pragma once

#include <array>

#include "backends/cpu/blocks.hpp"
#include "platform/numbers.hpp"
#include "sketches/sketch.hpp"

namespace nearkin::cpu {

constexpr SketchLayout kLayout{kStripRows, kStepBytes, 0x80};

// Sketches of rows within one leaf, from the start of a strip, as the kernels take their `a`.
class PlainSketches {
 public:
  // What follows a row for the starts of its short sums; see `PlainRows`.
  static int start_bytes(int width, bool has_short_sums) {
    return has_short_sums ? round_up(width, int{kShortSumColumns}) / 4 : 0;
  }

  void unpack(const Sketches& sketches, Range rows, int row_alignment = kStepBytes);
  PlainRows from(std::int64_t row) const {
    return {&bytes_[row * stride_], &sums_[row], width_, stride_, has_short_sums_};
  }

 private:
  int width_ = 0;
  int stride_ = 0;
  bool has_short_sums_ = false;
  Array<std::int8_t> bytes_;
  std::array<int, kLeafRows> sums_{};
};

// Writes the mean of a leaf's sketches.
void find_centre(const Sketches& sketches, std::int64_t leaf, std::span<float> centre);

// Some rows of a leaf, counted from the first that a filter has.
struct Chosen {
  int count = 0;
  std::array<std::uint8_t, kLeafRows + kGroupRows> rows{};
};

// Up to `kStripRows` rows of one leaf: a stored strip, or else any `members` of the leaf.
struct Strip {
  std::int64_t first;  // Of the stored strip, or else of the leaf.
  int size;
  const std::uint8_t* members = nullptr;  // It is read to the end of a strip.

  std::int64_t row(int at) const { return first + (members != nullptr ? members[at] : at); }
};

class StripFilter {
 public:
  // One side's sketches, and the demands that go with them, if it has lists.
  struct Source {
    const Sketches& sketches;
    const Demands* demands;
  };

  // `wants_rows_only` is as in `FilterTask`.
  StripFilter(const Scorer& scorer, Source a, Source b, bool wants_rows_only)
      : scorer_(scorer), a_(a), b_(b), wants_rows_only_(wants_rows_only) {}

  // The strips that follow meet these rows of `a`, and lie in one leaf.
  void begin_tile(Range rows);
  // `hits` needs room for every pair. Returns those that it found, padding rows included.
  std::span<const Hit> run(const Strip& strip, const Chosen& chosen, Hit* hits);

 private:
  void set_limits(const LeafBound& other, const Chosen& chosen);

  const Scorer& scorer_;
  Source a_;
  Source b_;
  bool wants_rows_only_;
  Range rows_;
  Range unpacked_;
  PlainSketches plain_;
  bool has_fresh_limits_ = false;
  Array<std::uint8_t> gathered_;
  std::array<int, kLeafRows> needs_{};
  std::array<int, kLeafRows> halves_{};
};

}  // namespace nearkin::cpu
