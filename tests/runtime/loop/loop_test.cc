// Posts, iterations and I/O waits.

#include <ev.h>
#include <evco/runtime/control/timeout.h>
#include <evco/runtime/control/when_all.h>
#include <evco/runtime/io_watcher.h>
#include <evco/runtime/loop/io_wait.h>
#include <evco/runtime/sync/event.h>
#include <evco/runtime/turn_hook.h>
#include <evco/tests/runtime/helpers.h>
#include <evco/tests/runtime/pipe.h>
#include <sys/eventfd.h>

#include <array>
#include <future>
#include <memory>
#include <thread>

namespace evco::test {
namespace {

template <class Argument>
concept AcceptedBySubmit = requires(Loop& loop, void (*function)(int&)) {
  loop.submit(function, std::declval<Argument>());
};

// A mutable reference parameter would modify a copy of the caller's variable.
static_assert(!AcceptedBySubmit<int&>);

TEST(Loop, PostFromManyThreadsKeepsOrderPerSender) {
  constexpr int kPostCount = 20'000;
  std::array<int, 3> next{};
  {
    const Runtime runtime({.threads = 1});
    std::vector<std::jthread> senders;
    senders.reserve(next.size());
    for (int& expected : next) {
      senders.emplace_back([&runtime, &expected] {
        for (int number = 0; number < kPostCount; ++number) {
          runtime.loop(0).post([&expected, number] { expected += expected == number ? 1 : 0; });
        }
      });
    }
  }
  EXPECT_EQ(next, (std::array{kPostCount, kPostCount, kPostCount}));
}

TEST(Loop, PostDuringStopRunsExactlyAcceptedFunctions) {
  for (int round = 0; round < 100; ++round) {
    Runtime runtime({.threads = 1});
    std::atomic<int> accepted_count = 0;
    int run_count = 0;
    std::jthread sender([&] {
      const auto count = [&run_count] { ++run_count; };
      while (accepted_count < 100'000 && runtime.loop(0).post(count)) ++accepted_count;
    });
    while (accepted_count < round) std::this_thread::yield();
    runtime.stop();
    sender.join();
    ASSERT_EQ(run_count, accepted_count);
    ASSERT_FALSE(runtime.loop(0).post([] {}));
  }
}

TEST(Loop, SubmitAcceptsMoveOnlyArgumentsAndPropagatesExceptions) {
  Runtime runtime({.threads = 1});
  Loop& loop = runtime.loop(0);
  EXPECT_EQ(loop.submit([](std::unique_ptr<int> n) { return *n; }, std::make_unique<int>(3)).get(),
            3);
  EXPECT_THROW(loop.submit([] { throw std::range_error("x"); }).get(), std::range_error);
  runtime.stop();
  EXPECT_THROW(loop.submit([] {}).get(), std::future_error);
}

TEST(Loop, CallbackExceptionIsReportedAndLoopContinues) {
  ErrorLog errors;
  testing::TestRuntime runtime({.on_error = errors.on_error()});
  runtime.loop(0).post([] { throw std::runtime_error("post"); });
  runtime.loop(0).call_after(1s, [] { throw std::runtime_error("timer"); });
  runtime.block_on(sleep_for(2s));
  EXPECT_EQ(errors.texts(), (std::vector<std::string>{"post", "timer"}));
}

TEST(Loop, RepeatedBlockOnLosesNoWakeup) {
  Runtime runtime({.threads = 1});
  int sum = 0;
  for (int call = 0; call < 100'000; ++call) sum += runtime.block_on(value_now(1));
  EXPECT_EQ(sum, 100'000);
}

TEST(Loop, IdleLoopRunsNoIterations) {
  const Runtime runtime({.threads = 1});
  Loop& loop = runtime.loop(0);
  const auto get_iteration_count = [&loop] { return ev_iteration(loop.native_handle()); };
  const unsigned before = loop.submit(get_iteration_count).get();
  std::this_thread::sleep_for(100ms);
  EXPECT_LE(loop.submit(get_iteration_count).get() - before, 2);
}

/// Calls a function once from a libev watcher of the given type.
template <std::semiregular Watcher>
struct WatcherCallback {
  static void call(struct ev_loop* /*loop*/, Watcher* watcher, int /*events*/) {
    auto& self = *static_cast<WatcherCallback*>(watcher->data);
    if (self.function) std::exchange(self.function, nullptr)();
  }

  Watcher watcher{};
  std::function<void()> function;
};

TEST(Loop, WorkQueuedInAnyIterationPhaseRunsWithoutFurtherEvent) {
  struct Hook final : TurnHook {
    void on_turn_end() noexcept override { function(); }
    std::function<void()> function;
  };
  const Runtime runtime({.threads = 1});
  Loop& loop = runtime.loop(0);
  const std::vector<std::function<void(std::promise<void>&)>> enqueue_functions = {
      [&](std::promise<void>& done) { loop.post([&done] { done.set_value(); }); },
      [&](std::promise<void>& done) { loop.spawn([&done] { done.set_value(); }); },
      [&](std::promise<void>& done) { loop.call_after(1ms, [&done] { done.set_value(); }); },
  };
  for (const auto& queue_work : enqueue_functions) {
    std::array<std::promise<void>, 3> done;
    WatcherCallback<ev_prepare> prepare{.function = [&] { queue_work(done[0]); }};
    WatcherCallback<ev_check> check{.function = [&] { queue_work(done[1]); }};
    Hook hook;
    hook.function = [&] { queue_work(done[2]); };
    ev_prepare_init(&prepare.watcher, prepare.call);
    ev_check_init(&check.watcher, check.call);
    prepare.watcher.data = &prepare;
    check.watcher.data = &check;

    loop.post([&] { ev_prepare_start(loop.native_handle(), &prepare.watcher); });
    done[0].get_future().get();
    loop.post([&] { ev_check_start(loop.native_handle(), &check.watcher); });
    loop.submit([] {}).get();
    loop.call_after(1ms, [] {});  // Causes one more iteration.
    done[1].get_future().get();
    loop.post([&] { hook.schedule(loop); });
    done[2].get_future().get();
    loop.submit([&] {
          ev_prepare_stop(loop.native_handle(), &prepare.watcher);
          ev_check_stop(loop.native_handle(), &check.watcher);
        })
        .get();
  }
}

EVCO_REAL_TIME_TEST(Loop, YieldingTaskDoesNotStarvePoll) {
  const Pipe pipe;
  bool stop = false;
  JoinHandle<> busy = spawn([&stop]() -> Task<> {
    while (!stop) co_await yield();
  });
  get_loop(1).call_after(2ms, [&pipe] { pipe.write_byte(); });
  co_await wait_readable(pipe.read_end.get());
  co_await sleep_for(1ms);
  EXPECT_FALSE(busy.done());
  stop = true;
  co_await busy;
  co_await run_on(get_loop(1), [] {});
}

EVCO_REAL_TIME_TEST(Loop, TaskIgnoringCancellationDoesNotStarveOthers) {
  bool stop = false;
  int ignored_count = 0;
  JoinHandle<> ignoring_task = spawn([&]() -> Task<> {
    while (!stop) {
      try {
        co_await sleep_for(1h);
      } catch (const Cancelled&) {
        ++ignored_count;
      }
    }
  });
  ignoring_task.cancel();
  co_await sleep_for(1ms);
  stop = true;
  co_await ignoring_task;
  EXPECT_GT(ignored_count, 0);
}

TEST(Loop, SubmitWithReferenceWrapperModifiesCallersVariable) {
  int count = 0;
  Runtime({.threads = 1}).loop(0).submit([](int& value) { ++value; }, std::ref(count)).get();
  EXPECT_EQ(count, 1);
}

TEST(Loop, SubmitOnOwnThreadReturnsReadyFuture) {
  const auto submit_to = [](std::size_t index) {
    return get_loop(index).submit(get_loop_index).get();
  };
  EXPECT_EQ(Runtime({.threads = 1}).block_on(submit_to, 0), 0);
  // All loops of a TestRuntime share the calling thread.
  EXPECT_EQ(testing::TestRuntime().block_on(submit_to, 1), 1);
}

EVCO_REAL_TIME_TEST(IoWait, ReadyPipeCompletesAndClosedDescriptorThrows) {
  Pipe pipe;
  co_await wait_writable(pipe.write_end.get());
  EXPECT_FALSE(co_await try_with_timeout(1ms, wait_readable(pipe.read_end.get())));
  pipe.write_end = Descriptor();
  co_await wait_readable(pipe.read_end.get());
  EXPECT_EQ((co_await as_result(wait_readable(-1))).error(), std::errc::bad_file_descriptor);
  const int closed = pipe.read_end.get();
  pipe.read_end = Descriptor();
  EXPECT_EQ((co_await as_result(wait_readable(closed))).error(), std::errc::bad_file_descriptor);
}

EVCO_REAL_TIME_TEST(IoWait, WaitersResumeInReadinessOrder) {
  const std::array<Pipe, 3> pipes;
  std::vector<int> order;
  std::vector<JoinHandle<>> readers;
  for (const int index : {0, 1, 2}) {
    readers.push_back(spawn([&, index]() -> Task<> {
      co_await wait_readable(pipes[index].read_end.get());
      order.push_back(index);
    }));
  }
  for (int poll = 0; poll < 2; ++poll) co_await sleep_for(1ms);
  for (const int index : {1, 2, 0}) pipes[index].write_byte();
  co_await when_all(std::move(readers));
  EXPECT_EQ(order, (std::vector{1, 2, 0}));
}

EVCO_REAL_TIME_TEST(IoWait, DataArrivingDuringStallPrecedesTimeout) {
  struct StallingHook final : TurnHook {
    void on_turn_end() noexcept override {
      pipe.write_byte();
      std::this_thread::sleep_for(5ms);
    }
    Pipe pipe;
  } stall;
  co_await sleep_for(1ms);
  stall.schedule(*Loop::current());
  EXPECT_TRUE(co_await try_with_timeout(2ms, wait_readable(stall.pipe.read_end.get())));
}

EVCO_REAL_TIME_TEST(IoWait, MoreReadyDescriptorsThanOnePollReturnsPrecedeTimeouts) {
  constexpr int kDescriptorCount = 500;  // libev's first poll returns at most 64.
  std::vector<JoinHandle<bool>> readers;
  readers.reserve(kDescriptorCount);
  for (int index = 0; index < kDescriptorCount; ++index) {
    readers.push_back(spawn([]() -> Task<bool> {
      const Descriptor ready(eventfd(1, EFD_CLOEXEC));
      co_return co_await try_with_timeout(1ns, wait_readable(ready.get()));
    }));
  }
  const std::vector<bool> results = co_await when_all(std::move(readers));
  EXPECT_EQ(results, std::vector(kDescriptorCount, true));
}

EVCO_REAL_TIME_TEST(IoWatcher, WatchWithEqualEventsReplacesDescriptor) {
  struct OneShotWatcher final : IoWatcher {
    void on_ready(IoEvents /*ready*/) noexcept override {
      unwatch();
      is_ready.set();
    }
    Event is_ready;
  } watcher;
  const Pipe empty_pipe;
  const Pipe ready_pipe;
  ready_pipe.write_byte();
  watcher.watch(get_loop(0), empty_pipe.read_end.get(), {.read = true});
  watcher.watch(get_loop(0), ready_pipe.read_end.get(), {.read = true});
  EXPECT_TRUE(co_await try_with_timeout(10s, watcher.is_ready.wait()));
  watcher.unwatch();
}

}  // namespace
}  // namespace evco::test
