// Timers, cancellation, startup and shutdown when allocations fail.

#include <evco/runtime/pool/blocking.h>
#include <evco/runtime/timer.h>
#include <evco/tests/runtime/helpers.h>
#include <evco/tests/support/allocation_failure/allocation_failure.h>

#include <algorithm>
#include <latch>
#include <new>
#include <optional>
#include <random>

namespace evco::test {
namespace {

constexpr auto kPersistent = AllocationFailure::Mode::kPersistent;

struct RecordingTimer final : Timer {
  void on_deadline() noexcept override { fired->emplace_back(Clock::now(), id); }

  std::vector<std::pair<Clock::time_point, int>>* fired = nullptr;
  int id = 0;
};

EVCO_TEST(MemoryExhaustion, TimersFireInDeadlineAndArmingOrder) {
  EVCO_REQUIRE_ALLOCATION_FAILURE(co_return);
  constexpr int kTimerCount = 300;
  std::vector<std::pair<Clock::time_point, int>> expected;
  std::vector<std::pair<Clock::time_point, int>> fired;
  expected.reserve(kTimerCount);
  fired.reserve(kTimerCount);
  std::vector<RecordingTimer> timers(kTimerCount);
  std::minstd_rand random(1);  // NOLINT(bugprone-random-generator-seed): reproducible.
  std::optional<AllocationFailure> failure;
  for (int id = 0; id < kTimerCount; ++id) {
    // Memory is exhausted twice, so timers are in the heap, in the overflow list, and move between.
    if (id == 20 || id == 110) failure.emplace(0, kPersistent);
    if (id == 100) failure.reset();
    const Clock::time_point deadline = Clock::now() + (1 + random() % 20) * 1s;
    timers[id].fired = &fired;
    timers[id].id = id;
    timers[id].arm(get_loop(0), deadline);
    if (id % 7 != 0) expected.emplace_back(deadline, id);
  }
  for (int id = 0; id < kTimerCount; id += 7) timers[id].disarm(get_loop(0));
  co_await sleep_for(1min);
  const bool has_failed = failure->has_failed();
  failure.reset();
  EXPECT_TRUE(has_failed);
  std::ranges::sort(expected);
  EXPECT_EQ(fired, expected);
}

TEST(MemoryExhaustion, TimerCancellationAndShutdownComplete) {
  EVCO_REQUIRE_ALLOCATION_FAILURE(return);
  constexpr int kTaskCount = 10;
  std::latch started(kTaskCount);
  Runtime runtime({.threads = 2});
  const auto sleep = [&started](LifetimeTracker) -> Task<> {
    started.count_down();
    co_await sleep_for(1h);
  };
  for (int index = 0; index < kTaskCount; ++index) runtime.spawn(sleep, LifetimeTracker());
  started.wait();
  const TimerHandle timer = runtime.loop(1).call_after(1h, [tracker = LifetimeTracker()] {});
  runtime.block_on(run_blocking([] {}));
  {
    const AllocationFailure failure(0, kPersistent);
    timer.cancel();
    runtime.stop();
  }
  EXPECT_EQ(LifetimeTracker::live, 0);
}

TEST(MemoryExhaustion, StartupAtEachFailedAllocationThrowsBadAlloc) {
  EVCO_REQUIRE_ALLOCATION_FAILURE(return);
  std::uint64_t index = 0;
  for (bool has_failed = true; has_failed; ++index) {
    int result = 0;
    bool has_thrown = false;
    const auto start_pool = [&]() -> Task<> {
      try {
        result = co_await run_blocking([] { return 3; });
      } catch (const std::bad_alloc&) {
        has_thrown = true;
      }
    };
    Task<> task = start_pool();
    {
      const AllocationFailure failure(index, kPersistent);
      try {
        Runtime({.threads = 2}).block_on(std::move(task));
      } catch (const std::bad_alloc&) {
        has_thrown = true;
      }
      has_failed = failure.has_failed();
    }
    ASSERT_TRUE(result == 3 || (has_thrown && has_failed)) << "index " << index;
  }
  EXPECT_GT(index, 10);
}

}  // namespace
}  // namespace evco::test
