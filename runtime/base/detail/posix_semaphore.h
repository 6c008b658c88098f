#pragma once

#include <evco/runtime/base/clock.h>
#include <semaphore.h>

namespace evco::detail {

/// A counting semaphore that blocks threads. Unlike with `std::counting_semaphore`, `post` is
/// async-signal-safe, and a woken thread may destroy the object before `post` has returned.
class PosixSemaphore {
 public:
  PosixSemaphore() noexcept { sem_init(&semaphore_, 0, 0); }
  PosixSemaphore(const PosixSemaphore&) = delete;
  ~PosixSemaphore() { sem_destroy(&semaphore_); }

  void post() noexcept { sem_post(&semaphore_); }
  bool try_wait() noexcept { return sem_trywait(&semaphore_) == 0; }
  void wait() noexcept;
  /// Returns false if `deadline`, in real time, passes first.
  bool wait_until(Clock::time_point deadline) noexcept;

 private:
  sem_t semaphore_{};
};

}  // namespace evco::detail
