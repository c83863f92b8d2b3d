#include "backends/cpu/isa/usable.hpp"

#ifdef __x86_64__
#include <cpuid.h>
#include <sys/syscall.h>
#include <unistd.h>
#elif defined(__aarch64__)
#include <sys/auxv.h>
#endif

namespace nearkin::cpu {
namespace {

#ifdef __x86_64__
// Linux kills a process that touches the tiles without having asked for them. It refuses before
// version 5.16, and if some thread has a signal stack with no room for them.
bool acquire_amx() {
  constexpr unsigned kTilesAndInt8 = 3U << 24;
  constexpr int kRequestPermission = 0x1023;  // ARCH_REQ_XCOMP_PERM, which older headers lack.
  constexpr int kTileData = 18;
  unsigned unused = 0;
  unsigned features = 0;
  __get_cpuid_count(7, 0, &unused, &unused, &unused, &features);
  return (features & kTilesAndInt8) == kTilesAndInt8 &&
         syscall(SYS_arch_prctl, kRequestPermission, kTileData) == 0;
}
#endif

std::vector<NamedKernels> find_kernels() {
  std::vector<NamedKernels> usable;
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512bw") &&
      __builtin_cpu_supports("avx512dq")) {
    if (__builtin_cpu_supports("avx512vnni")) {
      if (acquire_amx()) usable.push_back({"amx", &kAmxKernels});
      usable.push_back({"vnni", &kVnniKernels});
    }
    usable.push_back({"avx512", &kAvx512Kernels});
  }
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"))
    usable.push_back({"avx2", &kAvx2Kernels});
#elif defined(__aarch64__)
  if ((getauxval(AT_HWCAP) & HWCAP_ASIMDDP) != 0) usable.push_back({"sdot", &kSdotKernels});
#endif
  usable.push_back({"portable", &kPortableKernels});
  return usable;
}

}  // namespace

const std::vector<NamedKernels>& usable_kernels() {
  static const std::vector<NamedKernels> usable = find_kernels();
  return usable;
}

}  // namespace nearkin::cpu
