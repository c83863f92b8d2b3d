// Rows of 0 and 1, held as eight columns to a byte.
#pragma once

#include "corpus/survey.hpp"

namespace nearkin {

// Packed int8 values count by their bits, so they are seen as uint8 before anything widens them.
MatrixView as_unsigned(MatrixView view);

// A host matrix each of whose values is such a byte. It throws for any other value.
Rows packed_rows(const MatrixView& view, std::string name);

// Gives host rows their `bits`, unless one has a value that the metric tells from both 0 and 1, or
// refuses. Sparse rows must have their columns as ids, and are then dense ones that are packed.
bool add_bits(Rows& rows, int metric);

// As `survey_rows`, from the bits alone. Each row's norm and sort key is its number of ones.
Survey survey_bits(const Rows& rows);

// The kept rows by their number of ones, with the leaves of one such number shuffled. Ties go to
// the lower row, so a list that met leaves by falling row would take in every one of them.
Array<int> order_by_ones(const CheckedRows& checked);

}  // namespace nearkin
