#pragma once

#include <filesystem>
#include <list>
#include <string>
#include <vector>

#include "nearkin/io.hpp"

namespace nearkin::cli {

// The files that a command writes. They appear together, and a signal leaves none of them.
class Outputs {
 public:
  explicit Outputs(const std::vector<std::string>& inputs);
  Outputs(const Outputs&) = delete;
  Outputs& operator=(const Outputs&) = delete;
  ~Outputs();

  // One more file that the command reads, and that need not exist yet.
  void protect(const std::string& path) { inputs_.emplace_back(path); }

  // Call these before the work starts. They throw if the path is unwritable, is an input or another
  // output, or has an extension that does not suit the content.
  OutputFile& add(const std::string& path);
  OutputFile& add(const std::string& path, Content content);

  void commit();

 private:
  std::vector<std::filesystem::path> inputs_;
  std::vector<std::string> sharded_inputs_;  // Folders and patterns.
  std::list<OutputFile> files_;
};

// Writes the rows that asked, and their neighbours, under the names or ids that they have.
WriteOptions write_options(const Dataset& rows, const Dataset& neighbors, int threads);

}  // namespace nearkin::cli
