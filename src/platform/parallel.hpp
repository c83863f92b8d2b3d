#pragma once

#include <cstdint>
#include <functional>

namespace nearkin {

// Runs `work`, with the parallel loops inside it on `threads` threads (0: all that are available).
// They all round to nearest and keep subnormal numbers, whatever the caller's mode is.
void with_threads(int threads, const std::function<void()>& work);

// The threads that a parallel loop started here would use.
int current_threads();

// Calls `body(begin, end)` on ranges that cover [0, count), each at most `grain` long and starting
// at a multiple of it. An exception ends the loop and is thrown again here.
void parallel_for(std::int64_t count, std::int64_t grain,
                  const std::function<void(std::int64_t, std::int64_t)>& body);

// The same with `body(at)` for each index, of which a thread takes `grain` at a time.
template <class Body>
void parallel_each(std::int64_t count, std::int64_t grain, const Body& body) {
  parallel_for(count, grain, [&](std::int64_t begin, std::int64_t end) {
    for (std::int64_t at = begin; at < end; ++at) body(at);
  });
}

}  // namespace nearkin
