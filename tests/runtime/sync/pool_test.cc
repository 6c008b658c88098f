#include <evco/runtime/control/timeout.h>
#include <evco/runtime/control/when_all.h>
#include <evco/runtime/sync/pool.h>
#include <evco/tests/runtime/helpers.h>

#include <memory>
#include <thread>
#include <vector>

namespace evco::test {
namespace {

using TrackerPool = Pool<LifetimeTracker>;

/// Items take one second to create, and are numbered from 0.
TrackerPool make_pool(const PoolOptions& options,
                      std::function<bool(LifetimeTracker&)> is_usable = {}) {
  return TrackerPool(
      [next_id = 0]() mutable -> Task<LifetimeTracker> {
        co_await sleep_for(1s);
        co_return LifetimeTracker(next_id++);
      },
      options, std::move(is_usable));
}

Task<int> get_leased_id(TrackerPool pool) { co_return (co_await pool.acquire())->value(); }

EVCO_TEST(Pool, AcquireAtMaxSizeWaitsForReturnedItem) {
  const TrackerPool pool = make_pool({.max_size = 2});
  const auto start = Clock::now();
  auto [first, second] = co_await when_all(pool.acquire(), pool.acquire());
  EXPECT_EQ(Clock::now() - start, 1s);
  EXPECT_FALSE(co_await try_with_timeout(5s, pool.acquire()));
  JoinHandle<int> waiter = get_loop(1).spawn(get_leased_id(pool));
  co_await sleep_for(1s);
  second.release();
  EXPECT_EQ(co_await waiter, 1);
  EXPECT_EQ(LifetimeTracker::live, 2);
  EXPECT_THROW(*second, std::logic_error);
}

EVCO_TEST(Pool, IdleItemsExpireWhileMostRecentIsReused) {
  const TrackerPool pool = make_pool({.idle_timeout = 10s});
  auto [first, second] = co_await when_all(pool.acquire(), pool.acquire());
  first.release();
  second = {};
  co_await sleep_for(9s);
  EXPECT_EQ(co_await get_leased_id(pool), 1);
  EXPECT_EQ(pool.get_idle_count(), 2);
  co_await sleep_for(2s);
  EXPECT_EQ(LifetimeTracker::live, 1);
  co_await sleep_for(7s);
  EXPECT_EQ(LifetimeTracker::live, 1);
  co_await sleep_for(2s);
  EXPECT_EQ(LifetimeTracker::live, 0);
}

EVCO_TEST(Pool, DiscardedOrUnusableItemIsReplaced) {
  const TrackerPool pool = make_pool({.max_size = 1}, [](LifetimeTracker& item) {
    if (item.value() == 2) throw std::runtime_error("predicate");
    return item.value() != 1;
  });
  (co_await pool.acquire()).discard();
  EXPECT_EQ(co_await get_leased_id(pool), 1);
  EXPECT_EQ(co_await get_leased_id(pool), 2);
  EXPECT_EQ(co_await describe_outcome(pool.acquire()), "predicate");
  EXPECT_EQ(co_await get_leased_id(pool), 3);
  EXPECT_EQ(co_await get_leased_id(pool), 3);
}

EVCO_TEST(Pool, UnwindingDiscardsItemOnlyIfAccessed) {
  const TrackerPool pool = make_pool({.max_size = 1});
  EXPECT_FALSE(co_await try_with_timeout(5s, when_all(pool.acquire(), sleep_forever())));
  const auto hold_item = [&](bool should_access) -> Task<> {
    const TrackerPool::Lease lease = co_await pool.acquire();
    if (should_access) {
      EXPECT_EQ(lease->value(), 0);
    }
    co_await sleep_forever();
  };
  EXPECT_FALSE(co_await try_with_timeout(5s, hold_item(false)));
  EXPECT_EQ(pool.get_idle_count(), 1);
  EXPECT_FALSE(co_await try_with_timeout(5s, hold_item(true)));
  EXPECT_EQ(LifetimeTracker::live, 0);
}

EVCO_TEST(Pool, FailedOrCancelledFactoryPassesCapacityToNextCaller) {
  int call_count = 0;
  const Pool<int> pool(
      [&] { return ++call_count == 1 ? fail_after(1s, "factory") : value_after(5s, call_count); },
      {.max_size = 1});
  const auto [failed, timed_out, lease] = co_await when_all(
      describe_outcome(pool.acquire()), try_with_timeout(2s, pool.acquire()), pool.acquire());
  EXPECT_EQ(failed, "factory");
  EXPECT_FALSE(timed_out);
  EXPECT_EQ(*lease, 3);
}

TEST(Pool, LeaseOutlivingPoolAndRuntimeIsDestroyedWithIt) {
  TrackerPool::Lease lease;
  {
    testing::TestRuntime runtime;
    lease = runtime.block_on(make_pool({}).acquire());
  }
  EXPECT_EQ(lease->value(), 0);
  lease.release();
  EXPECT_EQ(LifetimeTracker::live, 0);
}

TEST(Pool, InvalidArgumentsThrow) {
  EXPECT_THROW(make_pool({.max_size = 0}), std::invalid_argument);
  EXPECT_THROW(Pool<int>(nullptr), std::invalid_argument);
}

}  // namespace
}  // namespace evco::test
