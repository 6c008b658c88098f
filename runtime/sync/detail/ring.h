#pragma once

#include <evco/runtime/base/assert.h>
#include <evco/runtime/base/spin_lock.h>

#include <algorithm>
#include <atomic>
#include <concepts>
#include <cstddef>
#include <memory>
#include <optional>
#include <type_traits>
#include <utility>

namespace evco::detail {

/// A bounded single-producer, single-consumer queue whose storage grows up to `max_size`.
///
/// Protocol: the producer owns `tail_` and the consumer owns `head_`. Each caches a limit derived
/// from the other's index, and reads the other's cache line only when it reaches that limit.
/// Growing requires exclusive access to both ends.
template <class T>
  requires std::is_nothrow_move_constructible_v<T>
class Ring {
 public:
  explicit Ring(std::size_t max_size) noexcept : max_size_(max_size) {}
  Ring(const Ring&) = delete;
  ~Ring() { reallocate(0); }

  std::size_t get_max_size() const noexcept { return max_size_; }

  // For the producer.

  bool has_cached_capacity() const noexcept {
    return tail_.load(std::memory_order_relaxed) != tail_limit_;
  }
  /// Returns the number of free slots.
  std::size_t refresh_capacity() noexcept {
    tail_limit_ = head_.load(std::memory_order_acquire) + usable_slot_count_;
    return tail_limit_ - tail_.load(std::memory_order_relaxed);
  }

  /// If constructing the element throws, the queue is unchanged.
  template <class Source>
    requires std::constructible_from<T, Source>
  [[gnu::always_inline]] void push(Source&& source) {
    EVCO_ASSERT(has_cached_capacity(), "push requires a free slot");
    const std::size_t tail = tail_.load(std::memory_order_relaxed);
    std::construct_at(get_slot(tail), std::forward<Source>(source));
    tail_.store(tail + 1, std::memory_order_release);
  }

  // For the consumer.

  bool has_cached_value() const noexcept {
    return head_.load(std::memory_order_relaxed) != head_limit_;
  }
  /// Returns the number of values.
  std::size_t refresh_values() noexcept {
    head_limit_ = tail_.load(std::memory_order_acquire);
    return head_limit_ - head_.load(std::memory_order_relaxed);
  }
  bool has_value() noexcept { return has_cached_value() || refresh_values() != 0; }

  [[gnu::always_inline]] void pop(std::optional<T>& destination) noexcept {
    EVCO_ASSERT(has_cached_value(), "pop requires a value");
    const std::size_t head = head_.load(std::memory_order_relaxed);
    T* const slot = get_slot(head);
    destination.emplace(std::move(*slot));
    std::destroy_at(slot);
    head_.store(head + 1, std::memory_order_release);
  }

  // With exclusive access to both ends.

  std::size_t get_size() const noexcept {
    return tail_.load(std::memory_order_relaxed) - head_.load(std::memory_order_relaxed);
  }

  /// Makes a slot free for `push`. Requires `get_size() < get_max_size()`.
  ///
  /// Throws: std::bad_alloc, and then the queue is unchanged.
  void reserve_slot() {
    constexpr std::size_t kMinSlotCount = 8;
    if (has_cached_capacity() || refresh_capacity() != 0) return;
    reallocate(std::max(2 * (index_mask_ + 1), kMinSlotCount));
    refresh_capacity();
  }

 private:
  T* get_slot(std::size_t index) const noexcept { return storage_ + (index & index_mask_); }

  /// `slot_count` is a power of two, or zero to destroy the elements.
  void reallocate(std::size_t slot_count) {
    T* const storage = slot_count != 0 ? std::allocator<T>().allocate(slot_count) : nullptr;
    const std::size_t tail = tail_.load(std::memory_order_relaxed);
    for (std::size_t index = head_.load(std::memory_order_relaxed); index != tail; ++index) {
      if (storage != nullptr)
        std::construct_at(storage + (index & (slot_count - 1)), std::move(*get_slot(index)));
      std::destroy_at(get_slot(index));
    }
    if (storage_ != nullptr) std::allocator<T>().deallocate(storage_, index_mask_ + 1);
    storage_ = storage;
    index_mask_ = slot_count - 1;
    usable_slot_count_ = std::min(slot_count, max_size_);
  }

  T* storage_ = nullptr;
  std::size_t index_mask_ = 0;
  std::size_t usable_slot_count_ = 0;
  const std::size_t max_size_;

  // A release store of an index publishes the slots before it to the other end.
  alignas(kCacheLine) std::atomic<std::size_t> tail_ = 0;
  std::size_t tail_limit_ = 0;
  alignas(kCacheLine) std::atomic<std::size_t> head_ = 0;
  std::size_t head_limit_ = 0;
};

}  // namespace evco::detail
