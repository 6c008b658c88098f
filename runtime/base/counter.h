#pragma once

#include <evco/runtime/base/detail/compiler_check.h>

#include <atomic>
#include <cstdint>

namespace evco {

/// A counter with one writer thread and any number of readers. An update is a plain load and store.
class Counter {
 public:
  /// Increases the value by `amount`. Only on the writer thread.
  void add(std::uint64_t amount = 1) noexcept { set(get() + amount); }
  /// Decreases the value by `amount`. Only on the writer thread.
  void subtract(std::uint64_t amount = 1) noexcept { set(get() - amount); }
  /// Replaces the value. Only on the writer thread.
  void set(std::uint64_t value) noexcept { value_.store(value, std::memory_order_relaxed); }
  /// Returns the value, on any thread.
  std::uint64_t get() const noexcept { return value_.load(std::memory_order_relaxed); }

 private:
  std::atomic<std::uint64_t> value_ = 0;  // Relaxed: it publishes no other data.
};

}  // namespace evco
