#pragma once

#include <evco/runtime/base/cpu.h>

#include <cstddef>
#include <cstdint>

namespace evco {

/// Prefetches `count` bytes at `start` into the CPU's cache. The address need not be valid.
inline void prefetch_bytes(const void* start, std::size_t count) noexcept {
  const auto first = reinterpret_cast<std::uintptr_t>(start);
  for (std::uintptr_t line = first / kCacheLine * kCacheLine; line < first + count;
       line += kCacheLine) {
    __builtin_prefetch(reinterpret_cast<const void*>(line));
  }
}

}  // namespace evco
