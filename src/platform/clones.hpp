#pragma once

// Builds a plain loop for each vector width, and picks one when the program loads. g++ takes such
// a function to be `noexcept`, so it must let no exception out.
#if defined(__x86_64__) && !defined(__SANITIZE_THREAD__)
#define NEARKIN_VECTOR_CLONES [[gnu::target_clones("avx512f", "avx2", "default")]]
namespace nearkin {
inline bool has_avx512() { return __builtin_cpu_supports("avx512f"); }
inline bool has_avx2() { return __builtin_cpu_supports("avx2"); }
}  // namespace nearkin
#else
#define NEARKIN_VECTOR_CLONES
namespace nearkin {
inline bool has_avx512() { return false; }
inline bool has_avx2() { return false; }
}  // namespace nearkin
#endif
