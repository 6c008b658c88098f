#pragma once

#include <evco/runtime/io_watcher.h>
#include <evco/runtime/waiter.h>

namespace evco {
namespace detail {

class [[nodiscard]] IoWaitOperation final : public Waiter, private IoWatcher {
 public:
  static constexpr const char* kWaitsFor = "a descriptor";

  IoWaitOperation(int descriptor, IoEvents events) noexcept
      : descriptor_(descriptor), events_(events) {}

  Started start() override;
  bool try_select(const Loop& loop) const noexcept;
  void restore_result() const noexcept {}

 private:
  bool withdraw() noexcept override;
  void on_ready(IoEvents ready) noexcept override;

  int descriptor_;
  IoEvents events_;
};

}  // namespace detail

/// Waits until a read from `descriptor` would not block: it has data, end of file, or an error. The
/// caller owns the descriptor, and must keep it open during the wait.
///
/// Throws: std::system_error(EBADF) if `descriptor` is not open.
/// Cancellation: ends the wait, with no other effect.
inline detail::IoWaitOperation wait_readable(int descriptor) noexcept {
  return {descriptor, {.read = true}};
}

/// The same for a write.
inline detail::IoWaitOperation wait_writable(int descriptor) noexcept {
  return {descriptor, {.write = true}};
}

}  // namespace evco
