// A folder of files for one test, and matrices as plain rows.
#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <sstream>
#include <string>
#include <vector>

#include "io/rows.hpp"
#include "nearkin/io.hpp"

namespace nearkin {

using Rows = std::vector<std::vector<double>>;

inline Rows rows_in(const Matrix& matrix) {
  Rows rows(matrix.rows(), std::vector<double>(matrix.columns()));
  for (std::int64_t row = 0; row < matrix.rows(); ++row) io::read_dense_row(matrix, row, rows[row]);
  return rows;
}

class Scratch : public testing::Test {
 protected:
  void SetUp() override {
    std::string name = testing::TempDir() + "nearkin-XXXXXX";
    ASSERT_NE(mkdtemp(name.data()), nullptr);
    folder_ = name;
  }
  void TearDown() override { std::filesystem::remove_all(folder_); }

  std::filesystem::path path(const std::string& name) const { return folder_ / name; }

  std::filesystem::path save(const std::string& name, std::string_view content) const {
    std::ofstream(path(name), std::ios::binary) << content;
    return path(name);
  }

  std::string content_of(const std::string& name) const {
    return (std::ostringstream() << std::ifstream(path(name), std::ios::binary).rdbuf()).str();
  }

  Rows read(const std::string& name, std::string_view content, const ReadOptions& options = {}) {
    return rows_in(read_matrix(save(name, content), options));
  }

  std::vector<std::string> notes(std::string_view content, const ReadOptions& options = {}) {
    return read_dataset(save("a.txt", content), options).notes;
  }

  // The message with which the file is refused.
  std::string refusal(const std::string& name, std::string_view content,
                      const ReadOptions& options = {}) {
    try {
      read_matrix(save(name, content), options);
    } catch (const Error& error) {
      return error.what();
    }
    return "accepted";
  }

  std::filesystem::path folder_;
};

}  // namespace nearkin
