// Prints the median seconds of a repeated library call: k = 5, sqeuclidean.
//
//     warm_call DATA BACKEND

#include <algorithm>
#include <chrono>
#include <iostream>
#include <vector>

#include "nearkin/nearkin.hpp"

int main(int argc, char** argv) try {
  if (argc != 3) throw nearkin::UsageError("usage: warm_call DATA BACKEND");
  const nearkin::Matrix data = nearkin::read_matrix(argv[1]);
  const nearkin::Options options{
      .k = 5, .metric = nearkin::Metric::sqeuclidean, .backend = nearkin::parse_backend(argv[2])};

  std::vector<double> times(101);
  for (double& seconds : times) {
    const auto start = std::chrono::steady_clock::now();
    nearkin::knn_graph(data, options);
    seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  }
  std::ranges::sort(times);
  std::cout << times[times.size() / 2] << '\n';
} catch (const nearkin::Error& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
