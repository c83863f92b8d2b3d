#pragma once

// Builds a plain loop for each vector width, and picks one when the program loads.
#if defined(__x86_64__) && !defined(__SANITIZE_THREAD__)
#define NEARKIN_VECTOR_CLONES [[gnu::target_clones("avx512f", "avx2", "default")]]
#else
#define NEARKIN_VECTOR_CLONES
#endif
