#pragma once

#include <span>

#include "nearkin/matrix.hpp"

namespace nearkin {

// A copy of the rows of `parts`, one after another. There is at least one. They are on the host,
// have one width, and are all dense or all sparse. Values of different types become floats that
// hold them all, apart from the integers that a survey refuses.
Matrix stacked(std::span<const Matrix> parts);

}  // namespace nearkin
