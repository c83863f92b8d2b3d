// The numbers that were fitted to measurements. None changes a result, within the limits
// that are asserted here.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>

namespace nearkin::tuning {

// ---- Choosing a back end

// Creating a GPU's context takes a few tenths of a second; once there is one, a job costs far less.
constexpr double kStartSeconds = 0.3;
constexpr double kWarmSeconds = 0.002;

// ---- Choosing the form of the rows

// Rows of 0 and 1 with this many ones are packed up to this width. Morgan fingerprints have 39 ones
// in 2,048 columns, and take a fifth of the inverted index's time.
constexpr double most_packed_columns(double ones) { return 256 + 96 * ones; }
// Dense rows with this many entries are made sparse from this width. TF-IDF with 38 entries in 931
// columns then takes a tenth of the time.
constexpr double least_sparse_columns(double entries) { return 64 + 10 * entries; }

// ---- Planning dense rows

// Up to this width, a row's own descent through small boxes beats the 8-bit filter on uniform
// noise. Metrics without axes take it for as many columns as it allows.
constexpr std::int64_t kMostBoxedColumns = 4;
// Ordering a row by cluster costs about as much as comparing it with a thousand others on the CPU.
// A device is so fast that it takes more rows: this many for Hopper's tensor cores.
constexpr std::int64_t kLeastOrderedRows = 2048;
constexpr double kLeastOrderedRowsOnDevice = 0x1p18;
// There, a pair that passes the filter takes this many times as long as one that does not.
constexpr double kPassedPairCost = 200;
// A pair's differences take this many times as long as its products.
constexpr double kDifferenceCost = 14;
constexpr std::int64_t kMostOrderedColumns = 1 << 14;
static_assert(kMostOrderedColumns <= 1 << 14, "see draw_axis");
// Boxes leave out tiles of 50 principal components, and none of Fashion-MNIST's 784 pixels.
constexpr std::int64_t kMostPartedColumns = 128;
// A sampled row lies in a cluster if its nearest squared distance is under this share of its mean.
constexpr double kClusteredShare = 0.4;
// Mixing has to bring the largest coordinates down to this share.
constexpr double kMixedPeakShare = 0.8;
// Finding the steps for short sums takes as long as they save with this many queries, on Zen 3.
constexpr std::int64_t kLeastShortSumQueries = 64;
// A projection has this many coordinates, and must keep this share of the variance of at least so
// many rows, which are at least four times as wide. Fitted to Fashion-MNIST.
constexpr int kProjectedWidth = 96;
static_assert(kProjectedWidth % 16 == 0, "see leading_directions");
constexpr double kLeastProjectedShare = 0.7;
constexpr std::int64_t kLeastProjectedRows = 8192;

// ---- Planning sparse rows

constexpr int kMostQuantizedSparseColumns = 4096;
inline constexpr std::array kFoldWidths{128,  256,  384,  512,  768,  1024,
                                        1536, 2048, 4096, 8192, 16384};
static_assert(std::ranges::all_of(kFoldWidths, [](int width) { return width % 64 == 0; }));

// Times in 8-bit multiply-adds of the filter kernel, on an H100 and on a Skylake core, where one
// takes 40 ps: of rescoring a candidate, of each entry of its two rows, and of making and moving a
// byte of a sketch.
struct SparseCosts {
  double candidate;
  double entry;
  double sketch_byte;
};
constexpr SparseCosts kDeviceCosts{100'000, 1'800, 50'000};
constexpr SparseCosts kCpuCosts{10'000, 200, 0};
// The same for an inverted index: per pair, per scattered product, and per dense product.
constexpr double kScanCost = 8;
constexpr double kScatterCost = 75;
constexpr double kDenseCost = 3;

// ---- Ordering rows by cluster

constexpr std::int64_t kComponents = 32;
// k-means divides rows among at most so many centres, until about this many are left to each. Its
// first division is finer, since that decides whether clusters stay whole.
constexpr std::int64_t kMostCentres = 256;
constexpr std::int64_t kRowsPerFirstCentre = 512;
constexpr std::int64_t kRowsPerCentre = 2048;
// A group of this many rows gets leaves of its own, however widely it is spread.
constexpr int kLeastHugeGroup = 1 << 16;
// A cut goes through a gap if under this share of the rows lie within a tenth of a standard
// deviation of it, where a Gaussian has 0.08, and if neither side has fewer rows than this.
constexpr double kGapShare = 0.02;
constexpr std::int64_t kLeastLeafRows = 96;

// ---- The traversal

// A leaf meets its nearest partners in bands that end at these ranks.
inline constexpr std::array kNearBands{1, 5, 17, 49};
static_assert(kNearBands[0] == 1, "in a graph, the first band is each leaf with itself");
// On a device, an axis parts too little of the first of those bands to pay, up to this many.
constexpr int kNearestBands = 2;
// A leaf looks for its partners in one branch for every so many of them. With groups that follow
// the clusters, half as many branches leave an eighth more pairs.
constexpr int kPartnersPerBranch = 6;
// Each later band shows a row this many times the rows that it has seen.
constexpr std::int64_t kBandGrowth = 4;
// Nodes of at most this many leaves are tested along an axis before their branches are.
constexpr int kAxisLeaves = 512;
// Large blocks let a leaf meet more of its nearest partners first.
constexpr std::int64_t kTreeBlockRows = 1 << 20;
// Up to this many queries, an axis or a seed costs about as much as the tiles that it would spare.
constexpr std::int64_t kFewQueries = 8;

// ---- An index

// A tier of fewer rows is prepared again at each addition, which is cheaper than searching two.
constexpr std::int64_t kLeastTierRows = 64;
// Loading a row takes as long as this many of its pairs do in the exact kernel, in the CPU's filter
// and in a device's, and as looking at so many rows of a mask.
constexpr double kExactPairsPerLoad = 4;
constexpr double kFilteredPairsPerLoad = 128;
constexpr double kDevicePairsPerLoad = 65536;
constexpr double kMaskRowsPerLoad = 64;
// In loads, what a query spends on near rows that a mask hides, if it hides every second row.
constexpr double kLoadsPerHiddenShare = 8;

// ---- The CPU

// The tiles that a thread runs with one unpacked leaf.
constexpr int kTaskTiles = 16;
// Seeds come from at most this many leaves.
constexpr int kMostSeedLeaves = 40;
// With fewer pairs of a row and a strip left in a tile, gathering has too little to save.
constexpr int kLeastGatheredStrips = 160;
// So many pairs of a strip are rescored in the time that the filter takes to read it.
constexpr int kMostDirectPairs = 4;
// Up to so many queries are faster each by itself than as a group with padding.
constexpr int kMostScanningQueries = 4;
// A narrower sketch is multiplied in about the time that it takes to look its row up in a mask.
constexpr int kLeastMaskedWidth = 128;
// Nanoseconds for a pair on a Skylake core, in the exact kernel and when rescored on its own.
constexpr double exact_pair_ns(double columns) { return 5 + 0.3 * columns; }
constexpr double rescored_pair_ns(double columns) { return 220 + 0.9 * columns; }

// The inverted index adds 16 rows of a dense column in about the time that one posting takes. That
// holds for as many columns as stay in a level-2 cache; later ones must be commoner.
constexpr int kCachedColumns = 48;
constexpr int kCachedShare = 16;
constexpr int kUncachedShare = 6;
// The maxima of longer rows have so many columns that they are near every row.
constexpr double kLongestRowOfMaxima = 24;
// Rough times on a Zen 5 core: of a row in a vector, of an entry on its own, and of leaving a loop.
constexpr double kRowCycles = 0.1;
constexpr double kEntryCycles = 2.5;
constexpr double kLoopCycles = 15;

// ---- Devices, measured on an H100

// Joins of this size dwarf their overheads, and the first can start early in a large job.
constexpr std::int64_t kDeviceBlockRows = 1 << 18;
constexpr double kHitsPerRow = 128;
constexpr double kRoundSeconds = 0.1;
// Segments of the buffer of hits fill unevenly, and a round that overflows is wasted.
constexpr double kAimedFullness = 0.6;
// With empty lists, the filter's first round fills at most this share of the buffer, since it often
// shows that the exact kernel is faster.
constexpr double kFirstFullness = 0.25;
// The work-groups that gather have small segments, and one run with loose thresholds can fill
// several. So they share spare ones, which take a third of the buffer.
constexpr int kGroupsPerSpareSegment = 2;
// Rows are gathered if, in both directions together, at most this many are left for each row of a
// leaf in an open tile.
constexpr double most_gathered_share(int sketch_width) { return 192.0 / sketch_width; }
// Picoseconds for a hit, for a pair that is rescored, and for a pair in the exact kernel.
constexpr double kHitPs = 100;
constexpr double rescored_pair_ps(double columns) { return 100 + 1.2 * columns; }
constexpr double exact_pair_ps(double columns) { return 10 + 0.27 * columns; }
// A filter that passes this many times the pairs that should enter lists cannot part the rows.
constexpr double kTiedExcess = 8;
// Pairs of rows at least this long are sorted so that this much of one side stays in the cache.
constexpr int kLeastSortedColumns = 128;
constexpr std::int64_t kCachedBytes = 12 << 20;

}  // namespace nearkin::tuning
