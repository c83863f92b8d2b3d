// A tour of nearkin::ops, on the CPU and on each kind of device that is present.

#include <iostream>
#include <nearkin/nearkin.hpp>
#include <numeric>
#include <random>
#include <vector>

namespace {

namespace ops = nearkin::ops;

std::vector<int> random_integers(std::size_t count, int low, int high) {
  static std::mt19937 random(1);
  std::vector<int> values(count);
  for (int& value : values) value = std::uniform_int_distribution(low, high)(random);
  return values;
}

void show_maximum(const char* label, const std::vector<int>& values) {
  const auto found = ops::minmax(values);
  std::cout << "  " << label << ": " << found.max << " at " << found.argmax << '\n';
}

void show_maxima() {
  std::cout << "The maximum of 1,000 integers\n";
  std::vector<int> values = random_integers(1000, 0, 99999);
  show_maximum("random", values);
  show_maximum("all negative", random_integers(1000, -99999, -1));
  show_maximum("the first of ties", random_integers(1000, 0, 9));
  values.back() = 100000;
  show_maximum("last", values);
}

// Stores the matrix in host memory, so a GPU's time is mostly that of the way back.
void show_outer_product(int low) {
  const std::vector<int> vector = random_integers(8192, low, 40);
  nearkin::Array<double> matrix(vector.size() * vector.size());
  std::cout << "R R^T / |R| for 8,192 integers in " << low << "..40\n";
  for (const nearkin::BackendInfo& found : nearkin::devices()) {
    if (found.devices.empty() || !found.devices[0].has_float64) continue;
    nearkin::Stats stats;
    ops::Outer outer;
    for (int run = 0; run < 2; ++run) {  // The first run also pays for fresh memory.
      outer = ops::outer(vector, matrix, ops::Scale::divide_by_norm,
                         {.backend = found.backend, .stats = &stats});
    }
    std::cout << "  " << name_of(found.backend) << ":\tnorm " << outer.norm << ", min " << outer.min
              << ", max " << outer.max << ", " << 1000 * stats.compute_seconds << " ms\n";
  }
}

void show_sums() {
  std::vector<float> floats(1024);
  std::iota(floats.begin(), floats.end(), 0.5F);
  std::cout << "The sum of 0.5, 1.5, ... 1023.5: " << ops::sum(floats) << '\n';

  const auto histogram = ops::histogram(random_integers(300, 0, 63), {64, {{0, 64}}});
  std::cout << "300 integers in 64 bins:";
  for (const std::int64_t count : histogram.counts) std::cout << ' ' << count;

  std::vector<int> steps(20);
  std::iota(steps.begin(), steps.end(), 0);
  std::cout << "\nThe scan of 0..19 ends in " << ops::scan(steps).back() << ", or exclusive in "
            << ops::scan(steps, ops::Scan::exclusive).back() << '\n';
}

}  // namespace

int main() try {
  show_maxima();
  show_outer_product(0);
  show_outer_product(1);
  show_sums();
} catch (const nearkin::Error& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
