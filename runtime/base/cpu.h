#pragma once

#include <evco/runtime/base/detail/compiler_check.h>

#include <cstddef>

namespace evco {

/// The alignment that prevents false sharing. `std::hardware_destructive_interference_size` varies
/// with `-mtune`, so it cannot appear in a type's layout.
inline constexpr std::size_t kCacheLine = 64;

/// Tells the CPU that the caller is in a spin-wait loop.
inline void cpu_relax() noexcept {
#if defined(__x86_64__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  asm volatile("yield");
#endif
}

}  // namespace evco
