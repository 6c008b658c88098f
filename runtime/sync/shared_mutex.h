#pragma once

#include <evco/runtime/sync/semaphore.h>

#include <cstddef>
#include <cstdint>
#include <optional>

namespace evco {

/// A reader-writer lock that may be held across a `co_await` and across loops. Requests are granted
/// in FIFO order, consecutive readers together, so neither readers nor writers starve. It is not
/// recursive: a second `lock_shared` waits behind a queued writer.
///
/// Thread safety: any thread. It must outlive its waits and its guards.
class SharedMutex {
 public:
  /// Holds an exclusive or a shared lock until it is destroyed or released.
  using Guard = Semaphore::Guard;

  /// Waits for exclusive ownership. Keep the guard: `auto guard = co_await mutex.lock();`
  ///
  /// Cancellation: does not take the lock.
  Semaphore::AcquireOperation lock() noexcept { return semaphore_.acquire(kMaxReaderCount); }

  /// Waits for shared ownership.
  ///
  /// Cancellation: does not take the lock.
  Semaphore::AcquireOperation lock_shared() noexcept { return semaphore_.acquire(); }

  /// Returns nullopt if the lock is held.
  std::optional<Guard> try_lock() noexcept { return semaphore_.try_acquire(kMaxReaderCount); }

  /// Returns nullopt if a writer holds the lock or is waiting for it.
  std::optional<Guard> try_lock_shared() noexcept { return semaphore_.try_acquire(); }

 private:
  // A reader holds one permit and a writer holds all.
  static constexpr std::size_t kMaxReaderCount = SIZE_MAX;

  Semaphore semaphore_{kMaxReaderCount};
};

}  // namespace evco
