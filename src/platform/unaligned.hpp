#pragma once

namespace nearkin {

// A number at any address. A matrix that came over a network may start just behind a header.
template <class T>
struct [[gnu::packed]] Unaligned {
  T value;
};

}  // namespace nearkin
