#include <evco/runtime/control/timeout.h>
#include <evco/runtime/control/when_all.h>
#include <evco/runtime/pool/compute.h>
#include <evco/runtime/pool/fork_join.h>
#include <evco/tests/runtime/helpers.h>
#include <evco/tests/support/wait.h>
#include <gmock/gmock.h>

#include <algorithm>
#include <climits>
#include <ctime>
#include <latch>
#include <memory>
#include <thread>

namespace evco::test {
namespace {

using ::testing::ElementsAre;

long compute_fib(int index) {
  if (index < 2) return index;
  const auto [first, second] =
      fork_join([=] { return compute_fib(index - 1); }, [=] { return compute_fib(index - 2); });
  return first + second;
}

/// A runtime with more compute threads than most test machines have CPUs.
class Compute : public ::testing::Test {
 protected:
  template <std::invocable Function>
  auto run(Function function) {
    return runtime_.block_on(run_compute(std::move(function)));
  }

  ErrorLog errors_;
  Runtime runtime_{{.threads = 1, .on_error = errors_.on_error(), .compute_thread_count = 4}};
};

TEST_F(Compute, ConcurrentRecursiveCallsReturnSerialResults) {
  const auto results = runtime_.block_on([]() -> Task<std::vector<long>> {
    std::vector<Task<long>> calls;
    calls.reserve(100);
    for (int repeat = 0; repeat < 100; ++repeat) {
      calls.push_back(make_task(run_compute(compute_fib, 18)));
    }
    co_return co_await when_all(std::move(calls));
  });
  EXPECT_EQ(results, std::vector<long>(100, 2584));
}

TEST_F(Compute, ForkJoinReturnsValuesInArgumentOrder) {
  auto [text, nothing, pointer] = run([] {
    return fork_join([] { return std::string("a"); }, [] {},
                     [] { return std::make_unique<int>(3); });
  });
  EXPECT_EQ(text, "a");
  EXPECT_EQ(*pointer, 3);
}

TEST_F(Compute, BranchesThatNeverForkRunOnAllThreads) {
  for (int repeat = 0; repeat < 20; ++repeat) {
    std::atomic<int> started_count = 0;
    const auto wait_for_others = [&started_count] {
      ++started_count;
      return wait_until([&] { return started_count == 4; });
    };
    EXPECT_EQ(run([&] {
                return fork_join(wait_for_others, wait_for_others, wait_for_others,
                                 wait_for_others);
              }),
              std::tuple(true, true, true, true));
  }
}

int count_nested_forks(int depth) {
  if (depth == 0) return 0;
  const auto [rest, one] =
      fork_join([=] { return count_nested_forks(depth - 1); }, [] { return 1; });
  return rest + one;
}

TEST_F(Compute, ForksNestedBeyondTheStackCapacityAllRun) {
  EXPECT_EQ(run([] { return count_nested_forks(2'500); }), 2'500);
}

TEST_F(Compute, ExceptionWaitsForStolenBranchAndSecondIsReported) {
  std::latch is_stolen(1);
  std::atomic<bool> has_second_ended = false;
  const auto first = [&] {
    is_stolen.wait();
    throw std::runtime_error("first");
  };
  const auto second = [&] {
    is_stolen.count_down();
    std::this_thread::sleep_for(20ms);
    has_second_ended = true;
    throw std::runtime_error("second");
  };
  EXPECT_EQ(runtime_.block_on(describe_outcome(run_compute([&] { fork_join(first, second); }))),
            "first");
  EXPECT_TRUE(has_second_ended);
  EXPECT_THAT(errors_.texts(), ElementsAre("second"));
}

TEST_F(Compute, ExceptionInStolenBranchIsThrownAfterOneCall) {
  std::atomic<int> call_count = 0;
  const auto first = [&] { EXPECT_TRUE(wait_until([&] { return call_count != 0; })); };
  const auto second = [&] {
    ++call_count;
    throw std::runtime_error("stolen");
  };
  EXPECT_EQ(runtime_.block_on(describe_outcome(run_compute([&] { fork_join(first, second); }))),
            "stolen");
  EXPECT_EQ(call_count, 1);
  EXPECT_THAT(errors_.texts(), ElementsAre());
}

TEST_F(Compute, ParallelForVisitsEachIndexOnce) {
  for (const int size : {0, 1, 2, 511, 1'025, 70'001}) {
    std::vector<int> visit_counts(size);
    run([&] { parallel_for(-3, size - 3, [&](int index) { ++visit_counts[index + 3]; }); });
    EXPECT_EQ(std::ranges::count(visit_counts, 1), size);
  }
  EXPECT_EQ(parallel_reduce(5, 2, 7, [](int index) { return index; }), 7);
  EXPECT_THAT([] { parallel_for(-1, 4U, [](unsigned /*index*/) {}); },
              ::testing::ThrowsMessage<std::invalid_argument>(::testing::HasSubstr("begin (-1)")));
}

TEST_F(Compute, ParallelReduceKeepsOrderAndIsDeterministic) {
  const auto concatenate = [] {
    return parallel_reduce(0, 12, std::string(">"),
                           [](int index) { return std::to_string(index); });
  };
  EXPECT_EQ(run(concatenate), ">01234567891011");
  const auto sum = [] {
    return parallel_reduce(1, 50'000, 0.0, [](int index) { return 1.0 / index; });
  };
  const double serial_sum = sum();
  for (int repeat = 0; repeat < 10; ++repeat) EXPECT_EQ(run(sum), serial_sum);
}

TEST_F(Compute, ExceptionInParallelForStopsOtherIterations) {
  const auto fail_once = [] {
    std::atomic<int> call_count = 0;
    parallel_for(LONG_MIN, LONG_MAX, [&](long /*index*/) {
      if (++call_count == 20'000) throw std::runtime_error("iteration");
    });
  };
  EXPECT_EQ(runtime_.block_on(describe_outcome(run_compute(fail_once))), "iteration");
}

TEST_F(Compute, TimeoutStopsSaturatingCallsWhileLoopKeepsRunning) {
  runtime_.block_on([]() -> Task<> {
    const auto loop_forever = [] { parallel_for(0L, LONG_MAX, [](long /*index*/) {}); };
    const auto wait_for_stop = [](const std::stop_token& token) {
      EXPECT_TRUE(wait_until([&] { return token.stop_requested(); }));
    };
    EXPECT_FALSE(co_await try_with_timeout(10ms, run_compute(compute_fib, 90)));
    EXPECT_FALSE(co_await try_with_timeout(10ms, run_compute(loop_forever)));
    co_await try_with_timeout(10ms, run_compute(wait_for_stop));
    EXPECT_EQ(co_await run_compute(compute_fib, 10), 55);
  });
  EXPECT_THAT(errors_.texts(), ElementsAre());
}

TEST(ComputePool, CancelledQueuedCallNeverStarts) {
  Runtime({.threads = 1, .compute_thread_count = 1}).block_on([]() -> Task<> {
    const JoinHandle<long> running = spawn(run_compute(compute_fib, 90));
    co_await yield();
    EXPECT_FALSE(co_await try_with_timeout(5ms, run_compute([] { ADD_FAILURE(); })));
  });
}

TEST_F(Compute, IdleRuntimeUsesNoCpu) {
  EXPECT_EQ(run([] { return compute_fib(20); }), 6765);
  const std::clock_t start = std::clock();
  std::this_thread::sleep_for(500ms);  // Long enough for the watchdog to park too.
  EXPECT_LT(std::clock() - start, CLOCKS_PER_SEC / 20);
}

EVCO_SHUFFLED_TEST(ComputePool, VirtualTimeWaitsForCall) {
  EXPECT_EQ(co_await with_timeout(1ns, run_compute(compute_fib, 20)), 6765);
}

TEST(ForkJoin, OutsideRunComputeRunsInOrder) {
  std::string order;
  fork_join([&] { order += 'a'; }, [&] { order += 'b'; }, [&] { order += 'c'; });
  parallel_for(0, 3, [&](int index) { order += std::to_string(index); });
  EXPECT_EQ(order, "abc012");
}

}  // namespace
}  // namespace evco::test
