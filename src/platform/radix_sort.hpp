#pragma once

#include <cstdint>
#include <span>

#include "nearkin/array.hpp"
#include "platform/parallel.hpp"

namespace nearkin {

struct Ranked {
  std::uint32_t key;
  int index;
};

// A stable, parallel sort by key.
void radix_sort(std::span<Ranked> items);

// The indices below `count`, by rising (`key_of(index)`, index).
template <class KeyOf>
Array<Ranked> sort_by_key(std::int64_t count, const KeyOf& key_of) {
  Array<Ranked> items(count);
  parallel_each(count, 1 << 12,
                [&](std::int64_t at) { items[at] = {key_of(at), static_cast<int>(at)}; });
  radix_sort(items);
  return items;
}

// Sorts `indices` by rising `key_of(index)`, and stably.
template <class KeyOf>
void sort_indices(std::span<int> indices, const KeyOf& key_of) {
  Array<Ranked> items(indices.size());
  parallel_each(std::ssize(items), 1 << 12,
                [&](std::int64_t at) { items[at] = {key_of(indices[at]), indices[at]}; });
  radix_sort(items);
  parallel_each(std::ssize(items), 1 << 12,
                [&](std::int64_t at) { indices[at] = items[at].index; });
}

}  // namespace nearkin
