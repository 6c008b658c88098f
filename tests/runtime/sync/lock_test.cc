#include <evco/runtime/control/task_group.h>
#include <evco/runtime/control/timeout.h>
#include <evco/runtime/control/when_all.h>
#include <evco/runtime/sync/event.h>
#include <evco/runtime/sync/mutex.h>
#include <evco/runtime/sync/shared_mutex.h>
#include <evco/tests/runtime/helpers.h>

#include <string>

namespace evco::test {
namespace {

EVCO_REAL_TIME_TEST(Mutex, LockHeldAcrossLoopsExcludesOtherTasks) {
  Mutex mutex;
  int counter = 0;
  co_await with_task_group([&](TaskGroup& group) {
    for (int task = 0; task < 8; ++task) {
      group.spawn_on(get_loop(task % 2), [&]() -> Task<> {
        for (int round = 0; round < 300; ++round) {
          const auto guard = co_await mutex.lock();
          const int before = counter;
          co_await schedule_on(get_loop(round % 2));
          counter = before + 1;
        }
      });
    }
  });
  EXPECT_EQ(counter, 2'400);
}

EVCO_TEST(Semaphore, LargeRequestBlocksLaterOnesUntilCancelled) {
  Semaphore semaphore(3);
  auto held = co_await semaphore.acquire(2);
  const auto start = Clock::now();
  const auto [large, small] =
      co_await when_all(try_with_timeout(5s, semaphore.acquire(3)), semaphore.acquire(1));
  EXPECT_FALSE(large);
  EXPECT_TRUE(small);
  EXPECT_EQ(Clock::now() - start, 5s);
  EXPECT_FALSE(semaphore.try_acquire());
  held.release();
  EXPECT_EQ(semaphore.available(), 2);
}

EVCO_TEST(Semaphore, AcquireInFailedWhenAllRestoresPermits) {
  Semaphore semaphore(1);
  EXPECT_EQ(co_await describe_outcome(when_all(semaphore.acquire(), fail_after(1s, "other"))),
            "other");
  EXPECT_EQ(semaphore.available(), 1);
}

EVCO_TEST(Event, SetFollowedByResetWakesAllWaiters) {
  Event event;
  co_await when_all(event.wait(), run_on(get_loop(1), event.wait()), make_task([&]() -> Task<> {
                      co_await sleep_for(1s);
                      event.set();
                      event.reset();
                    }));
  EXPECT_FALSE(co_await try_with_timeout(1s, event.wait()));
  event.set();
  EXPECT_TRUE(co_await try_with_timeout(1s, event.wait()));
}

Task<> hold_lock(SharedMutex& mutex, char name, std::string& trace) {
  SharedMutex::Guard guard;
  if (name == 'w') {
    guard = co_await mutex.lock();
  } else {
    guard = co_await mutex.lock_shared();
  }
  trace += name;
  co_await sleep_for(1s);
  trace += '.';
}

EVCO_TEST(SharedMutex, MixedRequestsAreGrantedInFifoOrderWithReadersTogether) {
  SharedMutex mutex;
  std::string trace;
  co_await with_task_group([&](TaskGroup& group) {
    for (const char name : std::string("rrwrrww")) group.spawn(hold_lock(mutex, name, trace));
  });
  EXPECT_EQ(trace, "rr..w.rr..w.w.");
}

EVCO_TEST(SharedMutex, CancelledWriterAdmitsQueuedReaders) {
  SharedMutex mutex;
  SharedMutex::Guard first_reader = co_await mutex.lock_shared();
  EXPECT_FALSE(mutex.try_lock());
  const auto start = Clock::now();
  auto [writer, second_reader] =
      co_await when_all(try_with_timeout(1s, mutex.lock()), mutex.lock_shared());
  EXPECT_FALSE(writer);
  EXPECT_EQ(Clock::now() - start, 1s);
  first_reader.release();
  second_reader.release();
  const auto guard = mutex.try_lock();
  EXPECT_TRUE(guard);
  EXPECT_FALSE(mutex.try_lock_shared());
}

}  // namespace
}  // namespace evco::test
