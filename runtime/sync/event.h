#pragma once

#include <evco/runtime/base/spin_lock.h>
#include <evco/runtime/sync/wait_queue.h>

namespace evco {

/// A flag that tasks wait for. It stays set until `reset`.
///
/// Thread safety: any thread. It must outlive its waits; a task that it woke may destroy it.
class Event {
 public:
  /// The awaitable of `wait`.
  class [[nodiscard]] WaitOperation final : public QueuedWaiter {
   public:
    /// Describes the wait in task dumps.
    static constexpr const char* kWaitsFor = "an Event";

    /// `event` must outlive the operation.
    explicit WaitOperation(Event& event) noexcept : event_(event) {}
    Started start() override;
    /// For `select`: completes the operation if it need not wait, and returns whether it did.
    bool try_select(const Loop& /*loop*/) const noexcept { return event_.is_set(); }
    /// For `select`: identifies the object that the operation waits on.
    const void* get_source_id() const noexcept { return &event_; }
    /// Does nothing, because a wait takes nothing from the event.
    void restore_result() const noexcept {}

   private:
    bool withdraw() noexcept override;

    Event& event_;
  };

  /// Wakes every waiter, even if `reset` follows immediately.
  void set() noexcept;
  /// Makes later waits suspend again.
  void reset() noexcept;
  /// Whether a wait would complete immediately.
  bool is_set() const noexcept;

  /// Waits until the event is set.
  ///
  /// Cancellation: no effect.
  WaitOperation wait() noexcept { return WaitOperation(*this); }

 private:
  mutable SpinLock lock_;
  bool is_set_ = false;
  WaitQueue<WaitOperation> waiters_;
};

}  // namespace evco
