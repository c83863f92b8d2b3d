// The CPU's inner loops. Each instruction set has its own build of them, chosen at run time.
// Their files get their own compiler flags, so they share no inline function with other code.
#pragma once

#include <cstdint>

#include "math/filter.h"
#include "math/metric.h"

namespace nearkin::cpu {

// The filter multiplies groups of `a` rows with strips of `b` rows, four columns a step:
//
//   a: [group][step][kGroupRows][4] signed      b: [strip][step][kStripRows][4] plus 128
constexpr int kGroupRows = 8;
constexpr int kStripRows = 32;
constexpr int kStepBytes = 4;

struct Hit {
  std::uint16_t a;
  std::uint16_t b;
  int product;
};

struct FilterTask {
  const std::int8_t* a;
  const int* a_sums;  // Of each row's bytes.
  const Limits* a_limits;
  int num_groups;
  const std::uint8_t* b;
  const int* b_needs;
  const int* b_halves;
  int first_strip;
  int end_strip;
  int num_steps;
  Hit* hits;
  int most_hits;  // The kernel gives up once past this; `hits` needs room for every pair.
};

// The whole task, from a function that adds the hits of one group and one strip.
template <int (*kFilterTile)(const FilterTask& task, int group, int strip, int count)>
int filter_tiles(const FilterTask& task) {
  int count = 0;
  for (int strip = task.first_strip; strip < task.end_strip && count <= task.most_hits; ++strip) {
    for (int group = 0; group < task.num_groups; ++group) {
      count = kFilterTile(task, group, strip, count);
    }
  }
  return count;
}

// A dense row as it is stored.
struct DenseRow {
  const void* values;
  double mean;
  bool is_float64;
};

// The exact kernel compares rows of `a` with a strip of `b`. Both hold operands, padded with
// zeros to whole lanes:
//
//   a: [row][column], an even number of rows        b: [column][kExactRows]
constexpr int kExactRows = 8;

struct ExactHit {
  double key;
  int a;
  int b;
};

struct ExactTask {
  int metric;
  std::int64_t columns;
  const double* a;
  const double* a_norms;
  const double* a_cutoffs;
  int a_rows;
  const double* b;
  const double* b_norms;
  const double* b_cutoffs;
  ExactHit* hits;  // Gets the pairs with a key up to either row's cutoff.
};

// The inverted index scans one row's products with a segment, in chunks of this many rows.
constexpr int kScanRows = 64;

struct ScanHit {
  int b;
  float product;
};

struct ScanTask {
  float* sums;  // -0 where no column is shared. The scan resets them to that.
  const float* const* dense_columns;
  const float* dense_weights;
  int num_dense;
  float a_need;
  float a_half;
  const float* b_needs;
  const float* b_halves;
  int begin;
  int end;
  ScanHit* hits;
};

// Those that find hits return how many.
struct Kernels {
  int (*filter)(const FilterTask& task);
  double (*dense_sum)(int metric, DenseRow x, DenseRow y, std::int64_t columns);
  int (*exact)(const ExactTask& task);
  int (*scan)(const ScanTask& task);
};

extern const Kernels kVnniKernels;
extern const Kernels kAvx2Kernels;
extern const Kernels kPortableKernels;

}  // namespace nearkin::cpu
