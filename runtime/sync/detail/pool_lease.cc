#include <evco/runtime/base/assert.h>
#include <evco/runtime/base/errors.h>
#include <evco/runtime/loop/loop.h>
#include <evco/runtime/sync/detail/pool_lease.h>

#include <algorithm>
#include <chrono>
#include <deque>
#include <mutex>
#include <new>
#include <optional>
#include <stdexcept>
#include <utility>

namespace evco::detail {

/// Protocol:
/// 1. Whoever creates, uses or destroys an item holds one of `permits`, and creates one only if
///    none is idle. A lease returns its item before its permit. So at most `max_size` items exist.
/// 2. `mutex_` guards the other members. No item is destroyed under it.
/// 3. While an item is idle, one timer is armed on `timer_loop_`, for the oldest.
class PoolState : public std::enable_shared_from_this<PoolState> {
 public:
  PoolState(std::size_t max_size, Delay idle_timeout)
      : permits(max_size), idle_timeout_(idle_timeout) {}
  PoolState(const PoolState&) = delete;
  ~PoolState() {
    try {
      if (timer_) timer_->cancel();
    } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): it then fires to no effect.
    }
  }

  /// Returns the most recently used item, or null. Requires a permit, and a loop's thread.
  std::unique_ptr<PoolItem> take_idle_item() noexcept {
    for (;;) {
      IdleEntry entry;
      {
        const std::lock_guard guard(mutex_);
        if (!timer_loop_ || timer_loop_->stopped()) {
          timer_loop_ = Loop::current()->get_shared_ptr();
          timer_.reset();
        }
        if (idle_entries_.empty()) return nullptr;
        entry = std::move(idle_entries_.back());
        idle_entries_.pop_back();
      }
      if (idle_timeout_.is_forever() || entry.deadline > Clock::now()) return std::move(entry.item);
    }
  }

  /// Takes `item`, unless there is no memory to do so. Requires a permit.
  void return_item(std::unique_ptr<PoolItem>& item) noexcept {
    const std::lock_guard guard(mutex_);
    try {
      Clock::time_point deadline = Clock::time_point::max();
      if (!idle_timeout_.is_forever()) {
        deadline = idle_timeout_.after(timer_loop_->now());
        if (!timer_) arm_timer(idle_timeout_);
      }
      idle_entries_.emplace_back(std::move(item), deadline);
    } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): the caller destroys it.
    }
  }

  std::size_t get_idle_count() noexcept {
    const std::lock_guard guard(mutex_);
    return idle_entries_.size();
  }

  Semaphore permits;

 private:
  struct IdleEntry {
    std::unique_ptr<PoolItem> item;
    Clock::time_point deadline;
  };

  void arm_timer(Delay delay) {
    timer_ = timer_loop_->call_after(delay, [weak_state = weak_from_this()] {
      if (const auto state = weak_state.lock()) state->destroy_expired_items();
    });
  }

  void destroy_expired_items() {
    // Without a free permit, a task that holds one is about to take the idle item.
    constexpr Clock::duration kRetryDelay = std::chrono::milliseconds(1);
    for (;;) {
      const std::optional<Semaphore::Guard> permit = permits.try_acquire();
      std::unique_ptr<PoolItem> expired_item;
      const std::lock_guard guard(mutex_);
      if (idle_entries_.empty()) return timer_.reset();
      const Clock::duration remaining_time = idle_entries_.front().deadline - Clock::now();
      if (!permit || remaining_time > Clock::duration::zero()) {
        timer_.reset();
        return arm_timer(permit ? remaining_time : std::max(remaining_time, kRetryDelay));
      }
      expired_item = std::move(idle_entries_.front().item);
      idle_entries_.pop_front();
    }
  }

  const Delay idle_timeout_;
  std::mutex mutex_;
  std::deque<IdleEntry> idle_entries_;  // The oldest is first.
  std::shared_ptr<Loop> timer_loop_;
  std::optional<TimerHandle> timer_;
};

std::shared_ptr<PoolState> create_pool_state(std::size_t max_size, Delay idle_timeout) {
  if (max_size == 0) throw std::invalid_argument("Pool: max_size (0) must be at least 1");
  return std::make_shared<PoolState>(max_size, idle_timeout);
}

Semaphore::AcquireOperation acquire_pool_permit(PoolState& state) noexcept {
  return state.permits.acquire();
}

std::size_t get_pool_idle_count(PoolState& state) noexcept { return state.get_idle_count(); }

PoolLease& PoolLease::operator=(PoolLease&& other) noexcept {
  if (this == &other) return *this;
  release();
  state_ = std::move(other.state_);
  permit_ = std::move(other.permit_);
  item_ = std::move(other.item_);
  is_accessed_ = other.is_accessed_;
  return *this;
}

PoolLease::~PoolLease() {
  if (item_ && !(is_accessed_ && is_unwinding())) release();
}

void PoolLease::release() noexcept {
  if (item_) state_->return_item(item_);
  discard();
}

void PoolLease::discard() noexcept {
  item_.reset();
  permit_.release();
  state_.reset();
}

PoolItem& PoolLease::access_item() const {
  if (!item_) throw_logic_error("Pool::Lease: the lease is empty, released or moved from");
  is_accessed_ = true;
  return *item_;
}

void PoolLease::assign_permit(std::shared_ptr<PoolState> state, Semaphore::Guard permit) noexcept {
  state_ = std::move(state);
  permit_ = std::move(permit);
}

PoolItem* PoolLease::take_idle_item() noexcept {
  EVCO_ASSERT(static_cast<bool>(permit_), "taking an item requires a permit");
  item_.reset();
  item_ = state_->take_idle_item();
  is_accessed_ = true;  // By the predicate: if that throws, the item is discarded.
  return item_.get();
}

void PoolLease::assign_new_item(std::unique_ptr<PoolItem> item) noexcept {
  item_ = std::move(item);
  mark_item_usable();
}

}  // namespace evco::detail
