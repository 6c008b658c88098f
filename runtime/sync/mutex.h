#pragma once

#include <evco/runtime/sync/semaphore.h>

#include <optional>

namespace evco {

/// A lock that may be held across a `co_await` and across loops. Waiters acquire it in FIFO
/// order. It is not recursive.
///
/// Thread safety: any thread. It must outlive its waits and its guards.
class Mutex {
 public:
  /// Holds the lock until it is destroyed or released.
  using Guard = Semaphore::Guard;

  /// Waits for the lock. Keep the guard: `auto guard = co_await mutex.lock();`
  ///
  /// Cancellation: does not take the lock.
  Semaphore::AcquireOperation lock() noexcept { return semaphore_.acquire(); }

  /// Returns nullopt if the lock is held.
  std::optional<Guard> try_lock() noexcept { return semaphore_.try_acquire(); }

 private:
  Semaphore semaphore_{1};
};

}  // namespace evco
