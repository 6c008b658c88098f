#pragma once

#include <evco/runtime/base/detail/compiler_check.h>

#include <memory>
#include <utility>

namespace evco::detail {

/// A shared, immutable set of task-local values. One pointer wide, and free to copy when empty.
class LocalsRef {
 public:
  LocalsRef() = default;
  LocalsRef(const LocalsRef& other) noexcept : set_(other.set_) {
    if (set_ != nullptr) [[unlikely]]
      retain();
  }
  LocalsRef& operator=(LocalsRef other) noexcept {
    std::swap(set_, other.set_);
    return *this;
  }
  ~LocalsRef() {
    if (set_ != nullptr) [[unlikely]]
      release();
  }

  bool empty() const noexcept { return set_ == nullptr; }

  /// The value bound to `key`, or null.
  const void* find(const void* key) const noexcept;

  /// A copy of this set in which `key` is bound to `value`.
  LocalsRef with(const void* key, std::shared_ptr<const void> value) const;

 private:
  struct Set;

  void retain() noexcept;
  void release() noexcept;

  Set* set_ = nullptr;
};

}  // namespace evco::detail
