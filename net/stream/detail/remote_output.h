#pragma once

#include <evco/net/stream/detail/output_queue.h>
#include <evco/runtime/base/spin_lock.h>

#include <atomic>
#include <cstddef>
#include <mutex>

namespace evco::detail {

/// The output of `try_write` calls on threads other than the stream's loop.
///
/// Protocol:
/// 1. Any thread calls `try_append`, which tests `is_refusing_` and appends under `lock_`, and then
///    asks the loop to send.
/// 2. The loop calls `move_to` between writes.
/// 3. The loop calls `seal` before it ends or discards the output. That takes `lock_`, so every
///    append that succeeded is in `size()` from then on, and every later one fails.
class RemoteOutput {
 public:
  std::size_t size() const noexcept { return queue_.size(); }
  bool is_refusing() const noexcept { return is_refusing_.load(std::memory_order_relaxed); }

  /// Returns false if it is refusing, or if it and `local` hold at least `limit` bytes.
  bool try_append(const PartCursor& parts, const OutputQueue& local, std::size_t limit) {
    const std::lock_guard guard(lock_);
    if (is_refusing() || local.size() + size() >= limit) return false;
    queue_.append(parts);
    return true;
  }

  // The rest is for the stream's loop.

  void move_to(OutputQueue& local) noexcept {
    const std::lock_guard guard(lock_);
    local.splice(queue_);
  }

  /// Refuses appends while writers are queued. An append that races with this is still sent.
  void set_paused(bool is_paused) noexcept {
    is_refusing_.store(is_paused || is_sealed_, std::memory_order_relaxed);
  }

  void seal() noexcept {
    const std::lock_guard guard(lock_);
    is_sealed_ = true;
    is_refusing_.store(true, std::memory_order_relaxed);
  }

 private:
  OutputQueue queue_;
  SpinLock lock_;
  std::atomic<bool> is_refusing_ = false;  // Relaxed: `lock_` orders the store that matters.
  bool is_sealed_ = false;
};

}  // namespace evco::detail
