#pragma once

#include <evco/runtime/sync/detail/biased_lock.h>

#include <cstddef>

namespace evco::detail {

/// Reduces cache-line contention between the two ends of a channel. Each refresh of an end's cached
/// index takes a cache line from the other end's thread. After 2 consecutive refreshes find fewer
/// than `kBatchSize` slots, the end spins for 1 µs before the next, which then finds a batch.
///
/// A refresh that finds nothing resets the count, so request-reply traffic is never delayed.
class BatchingBackoff {
 public:
  void delay_before_refresh(const BiasedLock& other_end, std::size_t capacity) const noexcept {
    if (small_batch_count_ >= kSmallBatchLimit && capacity >= kBatchSize) spin_if_idle(other_end);
  }

  void record_batch_size(std::size_t slot_count) noexcept {
    if (slot_count == 0 || slot_count >= kBatchSize) {
      small_batch_count_ = 0;
    } else if (small_batch_count_ < kSmallBatchLimit) {
      ++small_batch_count_;
    }
  }

 private:
  static constexpr std::size_t kBatchSize = 256;
  static constexpr int kSmallBatchLimit = 2;

  static void spin_if_idle(const BiasedLock& other_end) noexcept;

  int small_batch_count_ = 0;
};

}  // namespace evco::detail
