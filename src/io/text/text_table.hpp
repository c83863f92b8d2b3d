// Matrices and tables as text, with commas in a .csv file and otherwise with tabs.
#pragma once

#include "io/format.hpp"

namespace nearkin::io {

void write_text_matrix(OutputFile& file, const MatrixView& matrix, Conversion conversion);
void write_text_table(OutputFile& file, const ResultTable& table, const WriteOptions& options);

}  // namespace nearkin::io
