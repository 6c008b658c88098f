#include <evco/runtime/control/timeout.h>
#include <evco/runtime/control/when_all.h>
#include <evco/runtime/pool/blocking.h>
#include <evco/tests/runtime/helpers.h>
#include <evco/tests/support/wait.h>
#include <unistd.h>

#include <filesystem>
#include <latch>
#include <set>
#include <stop_token>
#include <thread>

namespace evco::test {
namespace {

template <class Function, class... Args>
concept AcceptedByRunBlocking =
    requires { run_blocking(std::declval<Function>(), std::declval<Args>()...); };

// A mutable reference parameter would modify a copy of the caller's variable.
static_assert(!AcceptedByRunBlocking<void (*)(int&), int&>);
static_assert(!AcceptedByRunBlocking<void (*)(std::stop_token, int&), int&>);
static_assert(AcceptedByRunBlocking<void (*)(int&), std::reference_wrapper<int>>);

bool is_thread_alive(pid_t thread_id) {
  return std::filesystem::exists("/proc/self/task/" + std::to_string(thread_id));
}

TEST(RunBlocking, ConcurrentCallsUseAtMostBlockingThreads) {
  Runtime runtime({.threads = 1, .blocking_threads = 3});
  std::latch concurrent_calls(3);
  const auto call = [&concurrent_calls](int number) {
    if (number < 3) concurrent_calls.arrive_and_wait();
    EXPECT_EQ(Loop::current(), nullptr);
    return gettid();
  };
  std::vector<decltype(run_blocking(call, 0))> calls;
  calls.reserve(50);
  for (int number = 0; number < 50; ++number) calls.push_back(run_blocking(call, number));
  const std::vector<pid_t> threads = runtime.block_on(when_all(std::move(calls)));
  EXPECT_EQ(std::set(threads.begin(), threads.end()).size(), 3);
  EXPECT_THROW(runtime.block_on(run_blocking([] { throw std::range_error("x"); })),
               std::range_error);
}

TEST(RunBlocking, CancelCompletesStartedCallAndSkipsQueuedCall) {
  Runtime runtime({.threads = 1, .blocking_threads = 1});
  std::latch started(1);
  std::latch release(1);
  JoinHandle<int> running = runtime.spawn(run_blocking([&] {
    started.count_down();
    release.wait();
    return 5;
  }));
  started.wait();
  running.cancel();
  EXPECT_FALSE(runtime.block_on(try_with_timeout(1ms, run_blocking([] { ADD_FAILURE(); }))));
  release.count_down();
  EXPECT_EQ(runtime.block_on(std::move(running)), 5);
}

EVCO_TEST(RunBlocking, RunningCallPausesVirtualTime) {
  EXPECT_TRUE(co_await try_with_timeout(1ms, make_task([]() -> Task<> {
                                          co_await run_blocking(
                                              [] { std::this_thread::sleep_for(5ms); });
                                          co_await yield();
                                        })));
}

TEST(RunBlocking, CancelRequestsStopOnTokenAndDeliversResult) {
  Runtime runtime({.threads = 1});
  std::latch started(1);
  const auto wait_for_stop = [&started](const std::stop_token& token, int value) {
    EXPECT_FALSE(token.stop_requested());
    started.count_down();
    EXPECT_TRUE(wait_until([&] { return token.stop_requested(); }));
    return value;
  };
  JoinHandle<int> task = runtime.spawn(run_blocking(wait_for_stop, 5));
  started.wait();
  task.cancel();
  EXPECT_EQ(runtime.block_on(std::move(task)), 5);
}

TEST(RunBlocking, CancelledThrownAfterTimeoutBecomesTimedOut) {
  const auto throw_on_stop = [](const std::stop_token& token) {
    if (wait_until([&] { return token.stop_requested(); })) throw Cancelled();
  };
  EXPECT_THROW(Runtime({.threads = 1}).block_on(with_timeout(10ms, run_blocking(throw_on_stop))),
               TimedOut);
}

TEST(RunBlocking, SequentialCallsReuseOneThread) {
  Runtime runtime({.threads = 1});
  std::set<pid_t> thread_ids;
  runtime.block_on([&]() -> Task<> {
    for (int call = 0; call < 1000; ++call) thread_ids.insert(co_await run_blocking(gettid));
  });
  EXPECT_EQ(thread_ids.size(), 1);
}

TEST(RunBlocking, SurplusThreadExitsUnderLightLoad) {
  Runtime runtime({.threads = 1, .blocking_idle_timeout = 200ms});
  std::latch concurrent_calls(2);
  const auto get_thread_id = [&concurrent_calls] {
    concurrent_calls.arrive_and_wait();
    return gettid();
  };
  const auto [first, second] =
      runtime.block_on(when_all(run_blocking(get_thread_id), run_blocking(get_thread_id)));
  EXPECT_TRUE(wait_until([&] {
    runtime.block_on(run_blocking([] {}));
    return !is_thread_alive(first) || !is_thread_alive(second);
  }));
  EXPECT_TRUE(wait_until([&] { return !is_thread_alive(first) && !is_thread_alive(second); }));
  EXPECT_EQ(runtime.block_on(run_blocking([] { return 3; })), 3);
}

TEST(RunBlocking, CallRacingWithIdleTimeoutCompletes) {
  Runtime runtime({.threads = 2, .blocking_threads = 2, .blocking_idle_timeout = 20us});
  const auto count_calls = []() -> Task<int> {
    int call_count = 0;
    for (int index = 0; index < 300; ++index) call_count += co_await run_blocking([] { return 1; });
    co_return call_count;
  };
  EXPECT_EQ(runtime.block_on(when_all(runtime.spawn(count_calls), runtime.spawn(count_calls))),
            std::tuple(300, 300));
}

}  // namespace
}  // namespace evco::test
