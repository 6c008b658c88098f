#pragma once

// The part of Pool<T> that does not depend on T.

#include <evco/runtime/base/clock.h>
#include <evco/runtime/sync/semaphore.h>

#include <cstddef>
#include <memory>

namespace evco::detail {

struct PoolItem {
  virtual ~PoolItem() = default;
};

class PoolState;

/// Throws: std::invalid_argument if `max_size` is zero.
std::shared_ptr<PoolState> create_pool_state(std::size_t max_size, Delay idle_timeout);
Semaphore::AcquireOperation acquire_pool_permit(PoolState& state) noexcept;
std::size_t get_pool_idle_count(PoolState& state) noexcept;

/// One of a pool's permits, and the item that it covers.
class PoolLease {
 public:
  /// Whether the lease holds an item.
  explicit operator bool() const noexcept { return item_ != nullptr; }

  /// Returns the item to the pool now, and empties the lease.
  void release() noexcept;
  /// Destroys a broken item, and empties the lease. The pool creates another on demand.
  void discard() noexcept;

 protected:
  PoolLease() = default;
  PoolLease(PoolLease&&) noexcept = default;
  PoolLease& operator=(PoolLease&& other) noexcept;
  ~PoolLease();

  PoolItem& access_item() const;

  void assign_permit(std::shared_ptr<PoolState> state, Semaphore::Guard permit) noexcept;
  /// Destroys the current item, if any, and takes an idle one. Returns null if there is none.
  PoolItem* take_idle_item() noexcept;
  void mark_item_usable() noexcept { is_accessed_ = false; }
  void assign_new_item(std::unique_ptr<PoolItem> item) noexcept;

 private:
  // Destroyed in reverse order: the permit covers the item's destruction, and refers to the state.
  std::shared_ptr<PoolState> state_;
  Semaphore::Guard permit_;
  std::unique_ptr<PoolItem> item_;
  mutable bool is_accessed_ = false;
};

}  // namespace evco::detail
