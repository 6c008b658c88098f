#pragma once

#include <evco/runtime/base/clock.h>
#include <evco/runtime/sync/detail/pool_lease.h>
#include <evco/runtime/task/task.h>

#include <chrono>
#include <concepts>
#include <cstddef>
#include <functional>
#include <memory>
#include <stdexcept>
#include <utility>

namespace evco {

/// The limits of a Pool.
struct PoolOptions {
  /// The most items that exist at once: leased, idle or being created.
  std::size_t max_size = 16;
  /// An item that has been idle for this long is destroyed. May be `Delay::forever()`.
  Delay idle_timeout = std::chrono::seconds(60);
};

/// A bounded set of reusable items, such as database connections, created on demand. The object is
/// a handle: copies share the pool, which lives until its last handle and lease are destroyed.
///
///   evco::Pool<evco::Stream> pool([] { return evco::connect("db:5432"); }, {.max_size = 8});
///   auto connection = co_await pool.acquire();
///   co_await connection->write(request);
///
/// Thread safety: any thread. An item may be used and destroyed on any of them, and the factory and
/// the predicate may be called on several loops at once.
template <std::move_constructible T>
class Pool {
  struct Item final : detail::PoolItem {
    explicit Item(T&& created) : value(std::move(created)) {}

    T value;
  };

 public:
  /// Exclusive use of one item. Destroying the lease returns the item to the pool. If an exception
  /// or a cancellation destroys it after the item was accessed, the item is discarded, because it
  /// may be in the middle of an exchange.
  class [[nodiscard]] Lease : private detail::PoolLease {
   public:
    /// An empty lease.
    Lease() = default;

    /// Returns the item.
    ///
    /// Throws: std::logic_error if the lease is empty.
    T& operator*() const { return static_cast<Item&>(access_item()).value; }
    /// Accesses a member of the item.
    T* operator->() const { return std::addressof(**this); }

    using detail::PoolLease::operator bool;
    using detail::PoolLease::discard;
    using detail::PoolLease::release;

   private:
    friend class Pool;
  };

  /// `factory` creates an item. `is_usable`, unless empty, checks an idle item before it is leased;
  /// one that it rejects is destroyed.
  ///
  /// Throws: std::invalid_argument if `factory` is empty or `options.max_size` is zero.
  explicit Pool(std::function<Task<T>()> factory, const PoolOptions& options = {},
                std::function<bool(T&)> is_usable = {}) {
    if (!factory) throw std::invalid_argument("Pool: factory must not be empty");
    shared_ = std::make_shared<const Shared>(
        Shared{detail::create_pool_state(options.max_size, options.idle_timeout),
               std::move(factory), std::move(is_usable)});
  }
  /// Moving also copies, so that no handle is ever empty.
  Pool(const Pool&) = default;
  /// Makes this a handle of the other pool.
  Pool& operator=(const Pool&) = default;

  /// Leases the most recently returned item, or else creates one. While `max_size` items are in
  /// use, callers wait in FIFO order.
  ///
  /// Throws: what the factory or the predicate throws; the capacity then goes to the next caller.
  /// Cancellation: reaches the factory, and takes no item.
  Task<Lease> acquire() const { return acquire_lease({}, shared_); }

  /// Returns the number of items that are waiting to be leased.
  std::size_t get_idle_count() const noexcept {
    return detail::get_pool_idle_count(*shared_->state);
  }

 private:
  struct Shared {
    std::shared_ptr<detail::PoolState> state;
    std::function<Task<T>()> factory;
    std::function<bool(T&)> is_usable;
  };

  static Task<Lease> acquire_lease(detail::Unnamed /*tag*/, std::shared_ptr<const Shared> shared) {
    Lease lease;
    lease.assign_permit(shared->state, co_await detail::acquire_pool_permit(*shared->state));
    while (detail::PoolItem* const item = lease.take_idle_item()) {
      if (!shared->is_usable || shared->is_usable(static_cast<Item*>(item)->value)) {
        lease.mark_item_usable();
        co_return std::move(lease);
      }
    }
    T value = co_await shared->factory();
    lease.assign_new_item(std::make_unique<Item>(std::move(value)));
    co_return std::move(lease);
  }

  std::shared_ptr<const Shared> shared_;
};

}  // namespace evco
