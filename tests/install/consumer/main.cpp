// Prints the indices of a file's graph, as `nearkin graph FILE --indices FILE.txt` writes them.

#include <iostream>
#include <nearkin/nearkin.hpp>

int main(int argc, char** argv) {
  if (argc != 2) return 2;
  try {
    const nearkin::Matrix data = nearkin::read_matrix(argv[1]);
    const nearkin::Neighbors graph = nearkin::knn_graph(data, {.k = 5});
    for (std::int64_t row = 0; row < graph.rows; ++row) {
      const char* separator = "";
      for (const std::int64_t neighbor : graph.neighbors_of(row)) {
        std::cout << std::exchange(separator, "\t") << neighbor;
      }
      std::cout << '\n';
    }
  } catch (const nearkin::Error& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
