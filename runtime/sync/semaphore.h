#pragma once

#include <evco/runtime/base/spin_lock.h>
#include <evco/runtime/sync/wait_queue.h>

#include <cstddef>
#include <optional>
#include <utility>

namespace evco {

/// Permits that tasks wait for, in FIFO order: a large request is not overtaken.
///
/// Protocol: `lock_` guards the count and the queue. A release assigns permits to the waiters at
/// the front of the queue before waking them, so a later request cannot take those permits.
///
/// Thread safety: any thread. It must outlive its waits and its guards.
class Semaphore {
 public:
  /// Holds permits, and releases them when it is destroyed, on any thread.
  class [[nodiscard]] Guard {
   public:
    Guard() = default;
    Guard(Guard&& other) noexcept
        : semaphore_(std::exchange(other.semaphore_, nullptr)),
          permit_count_(other.permit_count_) {}
    Guard& operator=(Guard other) noexcept {
      std::swap(semaphore_, other.semaphore_);
      std::swap(permit_count_, other.permit_count_);
      return *this;
    }
    ~Guard() { release(); }

    /// Whether the guard holds permits.
    explicit operator bool() const noexcept { return semaphore_ != nullptr; }

    /// Releases the permits now.
    void release() noexcept {
      if (semaphore_ != nullptr) std::exchange(semaphore_, nullptr)->release(permit_count_);
    }

    /// Empties the guard without releasing the permits.
    void forget() noexcept { semaphore_ = nullptr; }

   private:
    friend class Semaphore;

    Guard(Semaphore& semaphore, std::size_t permit_count) noexcept
        : semaphore_(&semaphore), permit_count_(permit_count) {}

    Semaphore* semaphore_ = nullptr;
    std::size_t permit_count_ = 0;
  };

  /// The awaitable of `acquire`.
  class [[nodiscard]] AcquireOperation final : public QueuedWaiter {
   public:
    /// Describes the wait in task dumps.
    static constexpr const char* kWaitsFor = "a Mutex or Semaphore";

    /// `semaphore` must outlive the operation.
    AcquireOperation(Semaphore& semaphore, std::size_t permit_count) noexcept
        : semaphore_(semaphore), permit_count_(permit_count) {}

    Started start() override;
    /// For `select`: completes the operation if it need not wait, and returns whether it did.
    bool try_select(const Loop& loop) noexcept;
    /// For `select`: identifies the object that the operation waits on.
    const void* get_source_id() const noexcept { return &semaphore_; }
    /// Returns the guard of the acquired permits.
    Guard result() noexcept { return std::move(guard_); }
    /// Releases the acquired permits.
    void restore_result() noexcept { guard_.release(); }

   private:
    friend class Semaphore;

    bool withdraw() noexcept override;

    Semaphore& semaphore_;
    std::size_t permit_count_;
    Guard guard_;  // Releases the permits if the result is not taken.
  };

  /// A semaphore with `permit_count` available permits.
  explicit Semaphore(std::size_t permit_count) noexcept : available_count_(permit_count) {}

  /// Waits for permits and returns a Guard for them.
  ///
  /// Cancellation: takes none.
  AcquireOperation acquire(std::size_t permit_count = 1) noexcept { return {*this, permit_count}; }

  /// Returns nullopt if too few permits are available, or if other tasks are waiting.
  std::optional<Guard> try_acquire(std::size_t permit_count = 1) noexcept;

  /// Adds permits.
  void release(std::size_t permit_count = 1) noexcept;

  /// The number of permits that are not held.
  std::size_t available() const noexcept;

 private:
  bool try_take_permits(std::size_t permit_count) noexcept;
  void grant_permits(WakeList& woken) noexcept;

  mutable SpinLock lock_;
  std::size_t available_count_;
  WaitQueue<AcquireOperation> waiters_;
};

}  // namespace evco
