// Tasks: awaiting, spawning, moving between loops, and ownership.

#include <evco/runtime/control/shield.h>
#include <evco/runtime/control/task_group.h>
#include <evco/runtime/control/timeout.h>
#include <evco/runtime/control/when_all.h>
#include <evco/runtime/control/when_any.h>
#include <evco/runtime/control/with_cleanup.h>
#include <evco/runtime/per_loop.h>
#include <evco/runtime/pool/blocking.h>
#include <evco/runtime/sync/channel.h>
#include <evco/runtime/sync/event.h>
#include <evco/runtime/task/generator.h>
#include <evco/runtime/task/task_local.h>
#include <evco/tests/runtime/helpers.h>
#include <gmock/gmock.h>
#include <unistd.h>

#include <array>
#include <memory>

namespace evco::test {
namespace {

using testing::TestRuntime;

EVCO_TEST(Task, DestroyedUnawaitedFreesParametersWithoutRunning) {
  bool ran = false;
  const auto body = [](LifetimeTracker /*parameter*/, bool* flag) -> Task<> {
    *flag = true;
    co_return;
  };
  {
    const Task<> task = body(LifetimeTracker(), &ran);
  }
  {
    const auto unawaited = with_timeout(1s, body(LifetimeTracker(), &ran));
  }
  EXPECT_FALSE(ran);
  EXPECT_EQ(LifetimeTracker::live, 0);
  co_await body(LifetimeTracker(), &ran);
  EXPECT_TRUE(ran);
}

EVCO_TEST(Task, AwaitReturnsMoveOnlyValueOrThrows) {
  const auto make = []() -> Task<std::unique_ptr<int>> { co_return std::make_unique<int>(7); };
  EXPECT_EQ(*co_await make(), 7);
  EXPECT_EQ(co_await describe_outcome(fail_after(1s, "broken")), "broken");
}

EVCO_TEST(Task, SecondAwaitThrowsLogicError) {
  Task<int> task = value_now(1);
  EXPECT_EQ(co_await task, 1);
  EXPECT_THAT((co_await as_result(task)).message(), ::testing::HasSubstr("already awaited"));
  EXPECT_THAT(co_await describe_outcome(spawn(Task<>())), ::testing::HasSubstr("empty"));
}

EVCO_REAL_TIME_TEST(Task, ParametersAreDestroyedBeforeCallerResumesAndObserveFailure) {
  const auto record_unwinding = [](int* state) { *state = is_unwinding() ? 2 : 1; };
  using Recorder = std::unique_ptr<int, decltype(record_unwinding)>;
  const auto callee = [](Recorder /*recorder*/, Loop& loop, bool should_fail) -> Task<> {
    co_await schedule_on(loop);
    if (should_fail) throw std::runtime_error("callee");
  };
  for (const std::size_t loop_index : {0, 1}) {
    for (const bool should_fail : {false, true}) {
      int state = 0;
      const Result<> result =
          co_await as_result(callee(Recorder(&state), get_loop(loop_index), should_fail));
      EXPECT_EQ(result.has_value(), !should_fail);
      EXPECT_EQ(state, should_fail ? 2 : 1);
    }
  }
}

EVCO_TEST(Task, MillionReadyAwaitsUseBoundedStack) {
  int sum = 0;
  for (int count = 0; count < 1'000'000; ++count) sum += co_await value_now(1);
  EXPECT_EQ(sum, 1'000'000);
}

Task<int> nest(int depth) {
  if (depth == 0) co_return 0;
  co_return 1 + co_await nest(depth - 1);
}

EVCO_TEST(Task, DeeplyNestedAwaitsUseBoundedStack) { EXPECT_EQ(co_await nest(100'000), 100'000); }

[[gnu::noinline]] int use_large_stack_frame(int seed) {
  std::array<volatile char, 256 * 1024> scratch;
  scratch.front() = static_cast<char>(seed);
  scratch.back() = static_cast<char>(seed);
  return scratch.front() - scratch.back();
}

Task<int> nest_in_scopes(int depth) {
  if (depth == 0) {
    co_await sleep_forever();
    co_return 0;
  }
  co_return use_large_stack_frame(depth) +
      std::get<0>(co_await when_all(nest_in_scopes(depth - 1)));
}

EVCO_TEST(Task, DeeplyNestedScopesStartAndCancelWithBoundedStack) {
  EXPECT_FALSE(co_await try_with_timeout(1s, nest_in_scopes(20'000)));
}

EVCO_TEST(Task, AlwaysReadyAwaitsYieldToOtherTasks) {
  bool other_ran = false;
  // NOLINTNEXTLINE(custom-evco-*): the test ends only after the task has run.
  spawn([&other_ran] { other_ran = true; });
  int awaits = 0;
  while (!other_ran && awaits < 10'000) awaits += co_await value_now(1);
  EXPECT_LE(awaits, 300);

  const Channel<int> channel(1);
  other_ran = false;
  for (int warm_up = 0; warm_up < 2'000; ++warm_up) {
    // NOLINTNEXTLINE(custom-evco-*): the test ends only after the task has run.
    if (warm_up == 1'000) spawn([&other_ran] { other_ran = true; });
    co_await channel.send(1);
    co_await channel.receive();
  }
  EXPECT_TRUE(other_ran);
}

EVCO_TEST(Task, EveryWrapperPreservesValueLifetimes) {
  {
    const auto add_async =
        [captured = LifetimeTracker(1)](LifetimeTracker argument) -> Task<LifetimeTracker> {
      co_await yield();
      co_return LifetimeTracker(captured.value() + argument.value());
    };
    const auto add_sync = [captured = LifetimeTracker(1)](const LifetimeTracker& argument) {
      return LifetimeTracker(captured.value() + argument.value());
    };
    EXPECT_EQ((co_await spawn(add_async, LifetimeTracker(2))).value(), 3);
    EXPECT_EQ((co_await run_on(get_loop(1), add_async, LifetimeTracker(2))).value(), 3);
    EXPECT_EQ((co_await run_on(get_loop(1), add_sync, LifetimeTracker(2))).value(), 3);
    EXPECT_EQ((co_await run_blocking(add_sync, LifetimeTracker(2))).value(), 3);
    EXPECT_EQ((co_await with_timeout(1s, add_async(LifetimeTracker(2)))).value(), 3);
    EXPECT_EQ((co_await try_with_timeout(1s, add_async(LifetimeTracker(2))))->value(), 3);
    EXPECT_EQ((co_await shield(add_async(LifetimeTracker(2)))).value(), 3);
    EXPECT_EQ((co_await as_result(add_async(LifetimeTracker(2))))->value(), 3);
    EXPECT_EQ((co_await with_cleanup(add_async(LifetimeTracker(2)), add_async, LifetimeTracker(0)))
                  .value(),
              3);
    EXPECT_EQ(std::get<1>(co_await when_all(yield(), add_async(LifetimeTracker(2)))).value(), 3);
    EXPECT_EQ(
        std::get<1>(co_await when_any(sleep_forever(), add_async(LifetimeTracker(2))))->value(), 3);
    co_await with_task_group([&add_async, captured = LifetimeTracker(2)](TaskGroup& group) {
      group.spawn_on(get_loop(1), add_async, captured);
    });
    const Channel<LifetimeTracker> channel(1);
    co_await channel.send(LifetimeTracker(3));
    EXPECT_EQ((co_await channel.receive())->value(), 3);
  }
  EXPECT_EQ(LifetimeTracker::live, 0);
}

EVCO_REAL_TIME_TEST(ScheduleOn, InCalleeLeavesCallerOnItsLoop) {
  const pid_t initial_owner = gettid();
  const auto migrate = [](bool fail) -> Task<pid_t> {
    co_await schedule_on(get_loop(1));
    EXPECT_EQ(get_loop_index(), 1);
    if (fail) throw std::runtime_error("migrating");
    co_return gettid();
  };
  for (int round = 0; round < 200; ++round) {
    EXPECT_NE(co_await migrate(false), initial_owner);
    EXPECT_EQ(gettid(), initial_owner);
    EXPECT_EQ(co_await describe_outcome(migrate(true)), "migrating");
    co_await when_all(migrate(false), with_timeout(1h, migrate(false)));
    co_await get_loop(1).spawn(yield());
    CO_ASSERT_EQ(gettid(), initial_owner);
    CO_ASSERT_EQ(get_loop_index(), 0);
  }
}

EVCO_TEST(RunOn, CurrentLoopRunsInline) {
  bool other_ran = false;
  co_await yield();
  // NOLINTNEXTLINE(custom-evco-*): the test ends only after the task has run.
  const auto other = spawn([&other_ran] { other_ran = true; });
  EXPECT_EQ(co_await run_on(get_loop(0), get_loop_index), 0);
  EXPECT_FALSE(other_ran);
  EXPECT_EQ(co_await run_on(get_loop(1), get_loop_index), 1);
  EXPECT_TRUE(other_ran);
}

TEST(ScheduleOn, OtherRuntimeThrowsLogicError) {
  Runtime first({.threads = 1});
  const Runtime second({.threads = 1});
  EXPECT_THAT(first.block_on(describe_outcome(schedule_on(second.loop(0)))),
              ::testing::HasSubstr("another Runtime"));
  EXPECT_EQ(first.block_on(second.loop(0).spawn(value_now(4))), 4);
}

EVCO_TEST(Spawn, TemporaryLambdaOutlivesCancelledParent) {
  JoinHandle<int> handle;
  co_await try_with_timeout(1s, make_task([&handle]() -> Task<> {
                              handle = spawn([captured = LifetimeTracker(5)]() -> Task<int> {
                                co_await sleep_for(1h);
                                co_return captured.value();
                              });
                              co_await handle;
                            }));
  EXPECT_FALSE(handle.done());
  EXPECT_EQ(co_await handle, 5);
  EXPECT_THAT((co_await as_result(handle)).message(), ::testing::HasSubstr("awaited again"));
}

EVCO_REAL_TIME_TEST(Spawn, CancelReachesMigratingTask) {
  const auto migrate = [](int hops) -> Task<> {
    for (int hop = 0; hop < hops; ++hop) co_await schedule_on(get_loop(hop % 2));
    co_await sleep_forever();
  };
  for (int round = 0; round < 500; ++round) {
    JoinHandle<> handle = get_loop(round % 2).spawn(migrate, round % 7);
    for (int pause = 0; pause < round % 5; ++pause) co_await run_on(get_loop(1), [] {});
    handle.cancel();
    const std::string outcome = co_await describe_outcome(std::move(handle));
    CO_ASSERT_EQ(outcome, "cancelled");
  }
}

TEST(Spawn, OnlyUnawaitedFailuresAreReported) {
  ErrorLog errors;
  testing::TestRuntime runtime({.on_error = errors.on_error()});
  runtime.block_on([]() -> Task<> {
    spawn(fail_after(1s, "dropped early"));
    const JoinHandle<int> late = spawn(fail_after(2s, "dropped late"));
    EXPECT_EQ(co_await describe_outcome(spawn(fail_after(3s, "awaited"))), "awaited");
    spawn(sleep_forever()).cancel();
  });
  runtime.stop();
  EXPECT_EQ(errors.texts(), (std::vector<std::string>{"dropped early", "dropped late"}));
}

TEST(Spawn, HandleIsUsableAfterRuntimeIsDestroyed) {
  JoinHandle<> handle;
  {
    Runtime runtime({.threads = 2});
    handle = runtime.spawn(sleep_forever());
  }
  EXPECT_TRUE(handle.done());
  handle.cancel();
  Runtime other({.threads = 1});
  EXPECT_THROW(other.block_on(std::move(handle)), Cancelled);
}

TEST(Spawn, OnPlainThreadThrowsLogicError) {
  EXPECT_THROW(spawn(sleep_forever()), std::logic_error);
}

EVCO_TEST(Result, HoldsValueOrErrorAndPropagatesCancellation) {
  EXPECT_EQ((co_await as_result(value_now(3))).value(), 3);
  const auto late = co_await as_result(with_timeout(1s, sleep_forever()));
  EXPECT_EQ(late.error(), std::errc::timed_out);
  EXPECT_THROW(late.value(), TimedOut);
  EXPECT_EQ((co_await as_result(fail_after(0s, "add_sync"))).error(), Errc::exception);
  EXPECT_FALSE(co_await try_with_timeout(1s, as_result(sleep_forever())));
}

Generator<int> count_slowly(int end) {
  const LifetimeTracker local;
  for (int value = 0; value < end; ++value) {
    co_await sleep_for(1s);
    co_yield value;
  }
  if (end == 1) throw std::runtime_error("one");
}

EVCO_TEST(Generator, DestroyedEarlyDestroysItsLocals) {
  std::vector<int> received;
  Generator<int> whole = count_slowly(3);
  while (const auto value = co_await whole.next()) received.push_back(*value);
  EXPECT_EQ(received, (std::vector{0, 1, 2}));
  EXPECT_FALSE(co_await whole.next());
  {
    Generator<int> part = count_slowly(100);
    EXPECT_EQ(co_await part.next(), 0);
    EXPECT_EQ(LifetimeTracker::live, 1);
  }
  EXPECT_EQ(LifetimeTracker::live, 0);

  Generator<int> failing = count_slowly(1);
  co_await failing.next();
  EXPECT_EQ(co_await describe_outcome(failing.next()), "one");
  EXPECT_EQ(co_await describe_outcome(failing.next()), "one");
}

EVCO_REAL_TIME_TEST(Generator, OnOtherLoopLeavesCallerOnItsLoop) {
  const auto migrating = []() -> Generator<std::size_t> {
    co_await schedule_on(get_loop(1));
    for (int count = 0; count < 100; ++count) co_yield get_loop_index();
  };
  Generator<std::size_t> indices = migrating();
  int values = 0;
  while (const auto index = co_await indices.next()) {
    ++values;
    CO_ASSERT_EQ(*index, 1);
    CO_ASSERT_EQ(get_loop_index(), 0);
  }
  EXPECT_EQ(values, 100);
}

const TaskLocal<LifetimeTracker> kRequest;

Task<int> get_request_id() { co_return kRequest.get() != nullptr ? kRequest.get()->value() : -1; }

EVCO_TEST(TaskLocal, ValueIsInheritedByChildrenButNotSiblings) {
  JoinHandle<int> spawned;
  co_await kRequest.with(LifetimeTracker(1), [&spawned]() -> Task<> {
    EXPECT_EQ(co_await run_on(get_loop(1), get_request_id), 1);
    EXPECT_EQ(co_await with_timeout(1s, get_request_id()), 1);
    const auto yield_and_get_id = []() -> Task<int> {
      co_await yield();
      co_return co_await get_request_id();
    };
    EXPECT_EQ(
        co_await when_all(kRequest.with(LifetimeTracker(2), yield_and_get_id), get_request_id()),
        std::tuple(2, 1));
    EXPECT_EQ(co_await get_request_id(), 1);
    spawned = get_loop(1).spawn(yield_and_get_id);
  });
  EXPECT_EQ(co_await get_request_id(), -1);
  EXPECT_EQ(co_await spawned, 1);
  EXPECT_EQ(LifetimeTracker::live, 0);
}

struct SpawnsWhenDestroyed {
  explicit SpawnsWhenDestroyed(JoinHandle<int>* output) : handle(output) {}
  ~SpawnsWhenDestroyed() { *handle = spawn(get_request_id); }

  JoinHandle<int>* handle;
};

EVCO_TEST(TaskLocal, ValueDestroyedWithGroupChildCanSpawn) {
  const TaskLocal<std::unique_ptr<SpawnsWhenDestroyed>> local;
  JoinHandle<int> spawned;
  co_await with_task_group([&](TaskGroup& group) {
    return local.with(std::make_unique<SpawnsWhenDestroyed>(&spawned),
                      [&group] { group.spawn(sleep_for(1s)); });
  });
  EXPECT_EQ(co_await spawned, -1);
}

struct LoopBoundInstance {
  LoopBoundInstance() = default;
  LoopBoundInstance(const LoopBoundInstance&) = delete;
  ~LoopBoundInstance() { EXPECT_EQ(get_loop_index(), initial_owner); }

  std::size_t initial_owner = get_loop_index();
  LifetimeTracker tracker;
};

EVCO_REAL_TIME_TEST(PerLoop, InstancesAreCreatedUsedAndDestroyedOnTheirLoops) {
  const auto make = [] { return LoopBoundInstance(); };
  const auto encode_loop_indices = [](const LoopBoundInstance& instance) {
    return 10 * get_loop_index() + instance.initial_owner;
  };
  const auto use = [&](PerLoop<LoopBoundInstance>& all) -> Task<> {
    EXPECT_EQ(all.local().initial_owner, 0);
    EXPECT_EQ(co_await all.invoke_on(1, encode_loop_indices), 11);
    EXPECT_EQ(co_await all.invoke_on_all(encode_loop_indices), (std::vector<std::size_t>{0, 11}));
    throw std::runtime_error("body");
  };
  EXPECT_EQ(co_await describe_outcome(with_per_loop(make, use)), "body");
  EXPECT_EQ(LifetimeTracker::live, 0);

  const auto fail_on_one = [](const Loop& loop) {
    if (loop.index() == 1) throw std::runtime_error("factory");
    return LoopBoundInstance();
  };
  EXPECT_EQ(co_await describe_outcome(with_per_loop(fail_on_one, use)), "factory");
  EXPECT_EQ(LifetimeTracker::live, 0);
}

}  // namespace
}  // namespace evco::test
