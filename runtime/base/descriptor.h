#pragma once

#include <evco/runtime/base/detail/compiler_check.h>

#include <utility>

namespace evco {

/// Owns a file descriptor, and closes it.
class Descriptor {
 public:
  Descriptor() = default;
  /// A negative number means none.
  explicit Descriptor(int number) noexcept : number_(number) {}
  Descriptor(Descriptor&& other) noexcept : number_(other.release()) {}
  Descriptor& operator=(Descriptor other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~Descriptor();

  /// Returns the descriptor's number without releasing it. It is negative if there is none.
  int get() const noexcept { return number_; }
  /// Whether it owns a descriptor.
  explicit operator bool() const noexcept { return number_ >= 0; }

  /// Releases ownership without closing the descriptor.
  [[nodiscard]] int release() noexcept { return std::exchange(number_, -1); }

 private:
  int number_ = -1;
};

}  // namespace evco
