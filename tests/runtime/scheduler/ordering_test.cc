// Wake-ups and cancellations that race with other events.

#include <evco/runtime/base/descriptor.h>
#include <evco/runtime/control/task_group.h>
#include <evco/runtime/control/timeout.h>
#include <evco/runtime/control/when_all.h>
#include <evco/runtime/control/when_any.h>
#include <evco/runtime/io_watcher.h>
#include <evco/runtime/loop/io_wait.h>
#include <evco/runtime/pool/blocking.h>
#include <evco/runtime/sync/channel.h>
#include <evco/runtime/sync/event.h>
#include <evco/runtime/turn_hook.h>
#include <evco/tests/runtime/helpers.h>
#include <sys/eventfd.h>

#include <functional>
#include <latch>
#include <thread>
#include <utility>

namespace evco::test {
namespace {

EVCO_REAL_TIME_TEST(Wakeup, RescheduledHookRunsWithoutFurtherEvent) {
  struct Repeating final : TurnHook {
    void on_turn_end() noexcept override {
      ++call_count == 100 ? done.set() : schedule(*Loop::current());
    }

    int call_count = 0;
    Event done;
  } hook;
  hook.schedule(*Loop::current());
  co_await hook.done.wait();
  EXPECT_EQ(hook.call_count, 100);
}

EVCO_REAL_TIME_TEST(Wakeup, EarlierTimerShortensPollTimeout) {
  spawn(sleep_for(1h));
  co_await run_blocking([] { std::this_thread::sleep_for(5ms); });
  EXPECT_FALSE(co_await try_with_timeout(5ms, sleep_forever()));
}

EVCO_REAL_TIME_TEST(Wakeup, DataIsHandledBeforeTimeoutOfSameIteration) {
  const Descriptor data(eventfd(0, 0));
  Event ready;
  ready.set();
  const auto handle_data = [&]() -> Task<> {
    co_await wait_readable(data.get());
    co_await ready.wait();
  };
  const auto stall = [&] {
    eventfd_write(data.get(), 1);
    std::this_thread::sleep_for(20ms);
  };
  const auto both = co_await when_all(try_with_timeout(10ms, handle_data()), make_task(stall));
  EXPECT_TRUE(std::get<0>(both));
}

EVCO_TEST(Cancellation, CancelledTaskFailsReadyWaitsAndNewScopes) {
  const Channel<int> values(2);
  for (int value = 0; value < 10'000; ++value) {  // Enables the single-loop fast path.
    co_await values.send(value);
    co_await values.receive();
  }
  EXPECT_TRUE(values.try_send(1));
  const auto continue_after_cancel = [&]() -> Task<> {
    EXPECT_EQ(co_await describe_outcome(sleep_forever()), "cancelled");
    EXPECT_TRUE(co_await throws<Cancelled>(values.receive()));
    EXPECT_TRUE(co_await throws<Cancelled>(values.send(2)));
    EXPECT_EQ(co_await describe_outcome(with_timeout(9s, sleep_for(1s))), "cancelled");
    EXPECT_EQ(co_await describe_outcome(when_all(sleep_for(1s), sleep_for(1s))), "cancelled");
    EXPECT_EQ(co_await describe_outcome(with_task_group([](TaskGroup&) { return sleep_for(1s); })),
              "cancelled");
  };
  co_await with_timeout(1s, continue_after_cancel());
  EXPECT_EQ(values.try_receive(), 1);
  EXPECT_EQ(values.try_receive(), std::nullopt);
}

/// Moves to loop 0 and waits there until it is cancelled. It call_count `pause` first on each loop.
class MigratingWaiter final : public Waiter {
 public:
  explicit MigratingWaiter(std::function<void()> pause) : pause_(std::move(pause)) {}

  Started start() override {
    pause_();
    return get_loop_index() == 0 ? Started::kWaiting : start_on(get_loop(0));
  }

 private:
  bool withdraw() noexcept override {
    EXPECT_EQ(get_loop_index(), 0);
    return true;
  }

  std::function<void()> pause_;
};

TEST(Cancellation, RequestIsForwardedToMigratedWaiter) {
  std::latch started(1);
  std::latch cancelled(1);
  std::latch arrived(1);
  std::latch request_handled(1);
  Runtime runtime({.threads = 2});
  JoinHandle<> task = runtime.loop(1).spawn(MigratingWaiter([&] {
    (get_loop_index() == 1 ? started : arrived).count_down();
    (get_loop_index() == 1 ? cancelled : request_handled).wait();
  }));
  started.wait();
  runtime.loop(1).post([&] { arrived.wait(); });
  task.cancel();
  runtime.loop(1).post([&] { request_handled.count_down(); });
  cancelled.count_down();
  EXPECT_EQ(runtime.block_on(describe_outcome(std::move(task))), "cancelled");
}

EVCO_TEST(Cancellation, RestartedWaiterIsCancelledWhenItWaitsAgain) {
  int start_count = 0;
  MigratingWaiter waiter([&] { ++start_count; });
  JoinHandle<> task = spawn([&]() -> Task<> { co_await waiter; });
  co_await sleep_for(1s);
  waiter.restart();
  task.cancel();
  EXPECT_EQ(co_await describe_outcome(with_timeout(1s, task)), "cancelled");
  EXPECT_EQ(start_count, 2);
}

EVCO_REAL_TIME_TEST(Cancellation, JoinRacingWithRemoteCompletionWakesJoinerOnce) {
  const auto spin = [](int count) -> Task<> {
    for (int index = 0; index < count; ++index) co_await yield();
  };
  for (int round = 0; round < 20'000; ++round) {
    JoinHandle<int> task = get_loop(1).spawn(value_now(round));
    auto [value, ignored] = co_await when_any(task, spin(round % 100));
    if (!value) value = co_await task;
    CO_ASSERT_EQ(value, round);
  }
}

}  // namespace
}  // namespace evco::test
