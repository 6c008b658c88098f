// Startup, shutdown, services and per-loop state.

#include <ev.h>
#include <evco/runtime/control/with_cleanup.h>
#include <evco/runtime/loop/io_wait.h>
#include <evco/runtime/loop/service.h>
#include <evco/runtime/per_loop.h>
#include <evco/tests/runtime/helpers.h>
#include <evco/tests/runtime/pipe.h>
#include <gmock/gmock.h>
#include <sched.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdlib>
#include <optional>
#include <thread>

namespace evco::test {
namespace {

TEST(Shutdown, WaitingAndMigratingTasksAreDestroyedOnce) {
  const Pipe pipe;
  for (int round = 0; round < 30; ++round) {
    Runtime runtime({.threads = 2});
    for (int task = 0; task < 20; ++task) {
      runtime.spawn([](LifetimeTracker) -> Task<> { co_await sleep_for(1h); }, LifetimeTracker());
      runtime.spawn([&](LifetimeTracker) -> Task<> { co_await wait_readable(pipe.read_end.get()); },
                    LifetimeTracker());
      runtime.spawn(
          [](LifetimeTracker) -> Task<> {
            while (true) co_await schedule_on(get_loop(1 - get_loop_index()));
          },
          LifetimeTracker());
    }
    if (round % 2 == 0) runtime.block_on(yield());
    runtime.stop();
    ASSERT_EQ(LifetimeTracker::live, 0);
  }
}

TEST(Shutdown, ShieldedCleanupCanMoveToIdleLoop) {
  bool is_cleanup_done = false;
  {
    Runtime runtime({.threads = 2});
    runtime.loop(0).spawn(with_cleanup(sleep_forever(), [&is_cleanup_done]() -> Task<> {
      co_await sleep_for(5ms);
      EXPECT_EQ(co_await describe_outcome(get_loop(1).spawn(sleep_forever())), "cancelled");
      co_await schedule_on(get_loop(1));
      is_cleanup_done = true;
    }));
  }
  EXPECT_TRUE(is_cleanup_done);
}

TEST(Shutdown, StopFromTaskCancelsBlockOnAndRejectsLaterWork) {
  Runtime runtime({.threads = 2});
  const auto stop_and_wait = [&runtime]() -> Task<> {
    runtime.stop();
    co_await sleep_forever();
  };
  EXPECT_THROW(runtime.block_on(stop_and_wait), Cancelled);
  runtime.stop();
  EXPECT_THROW(runtime.block_on([tracker = LifetimeTracker()] { ADD_FAILURE(); }), Cancelled);
  EXPECT_EQ(LifetimeTracker::live, 0);
}

EVCO_TEST(Runtime, BlockOnFromLoopThrowsLogicError) {
  EXPECT_THROW(Loop::current()->runtime().block_on(yield()), std::logic_error);
  EXPECT_THROW(get_loop(2), std::out_of_range);
  co_return;
}

TEST(Runtime, DefaultLoopCountFollowsAffinityMask) {
  std::jthread([] {
    cpu_set_t cpus;
    CPU_ZERO(&cpus);
    CPU_SET(sched_getcpu(), &cpus);
    ASSERT_EQ(sched_setaffinity(0, sizeof cpus, &cpus), 0);
    EXPECT_EQ(Runtime().size(), 1);
  }).join();
}

TEST(Runtime, ConstructionAtDescriptorLimitThrows) {
  {
    const Runtime initial_runtime({.threads = 1});
  }
  rlimit before{};
  ASSERT_EQ(getrlimit(RLIMIT_NOFILE, &before), 0);
  const int first_unused = Descriptor(dup(STDERR_FILENO)).get();
  for (int available_count = 0; available_count < 4; ++available_count) {
    const rlimit reduced_limit{static_cast<rlim_t>(first_unused + available_count),
                               before.rlim_max};
    ASSERT_EQ(setrlimit(RLIMIT_NOFILE, &reduced_limit), 0);
    std::exception_ptr error;
    try {
      const Runtime runtime({.threads = 2});
    } catch (...) {
      error = std::current_exception();
    }
    ASSERT_EQ(setrlimit(RLIMIT_NOFILE, &before), 0);
    EXPECT_EQ(Result<>(error).error(), std::errc::too_many_files_open) << available_count;
  }
}

TEST(Runtime, LoopIgnoresLibevFlagsAndReapsNoChild) {
  setenv("LIBEV_FLAGS", "1", 1);  // NOLINT(concurrency-mt-unsafe): no other thread runs yet.
  Runtime runtime({.threads = 1});
  EXPECT_EQ(runtime.block_on([] { return ev_backend(Loop::current()->native_handle()); }),
            EVBACKEND_EPOLL);
  const pid_t child = fork();
  if (child == 0) _exit(7);
  siginfo_t child_info{};
  ASSERT_EQ(waitid(P_PID, child, &child_info, WEXITED | WNOWAIT), 0);
  runtime.block_on(sleep_for(2ms));
  int status = 0;
  ASSERT_EQ(waitpid(child, &status, 0), child);
  EXPECT_EQ(WEXITSTATUS(status), 7);
  runtime.stop();
  unsetenv("LIBEV_FLAGS");  // NOLINT(concurrency-mt-unsafe): the other threads have ended.
}

TEST(Runtime, InvalidOptionThrowsWithNameAndValue) {
  using ::testing::HasSubstr;
  using ::testing::ThrowsMessage;
  EXPECT_THAT([] { Runtime({.threads = 100'000}).stop(); },
              ThrowsMessage<std::invalid_argument>(HasSubstr("threads (100000)")));
  EXPECT_THAT([] { Runtime({.blocking_threads = 0}).stop(); },
              ThrowsMessage<std::invalid_argument>(HasSubstr("blocking_threads (0)")));
}

TEST(OnError, FailureAfterStopIsReportedUntilRuntimeIsDestroyed) {
  ErrorLog errors;
  std::optional<Runtime> runtime(RuntimeOptions{.threads = 1, .on_error = errors.on_error()});
  std::optional first(runtime->spawn(fail_when_cancelled("after stop")));
  std::optional second(runtime->spawn(fail_when_cancelled("after destruction")));
  runtime->stop();
  first.reset();
  runtime.reset();
  second.reset();
  EXPECT_EQ(errors.texts(), std::vector<std::string>{"after stop"});
}

/// Reports its construction and its stop through `on_error`. Each depends on the next lower `Id`.
template <int Id>
class TracedService final : public Service {
 public:
  explicit TracedService(ServiceContext& context) : context_(context) {
    if constexpr (Id > 0) context.get_service<TracedService<Id - 1>>();
    report_event("construct ");
  }

 private:
  void stop() noexcept override { report_event("stop "); }
  void report_event(const std::string& event) const {
    context_.report_error(std::make_exception_ptr(std::runtime_error(event + std::to_string(Id))));
  }

  ServiceContext& context_;
};

TEST(Service, ConcurrentLookupConstructsOnceAndStopsInReverseOrder) {
  ErrorLog events;
  Runtime runtime({.threads = 2, .on_error = events.on_error()});
  const auto get_service = [] { return &Loop::current()->get_service<TracedService<1>>(); };
  auto first = runtime.loop(0).submit(get_service);
  auto second = runtime.loop(1).submit(get_service);
  EXPECT_EQ(first.get(), second.get());
  runtime.stop();
  EXPECT_THROW(runtime.loop(0).get_service<TracedService<2>>(), std::logic_error);
  EXPECT_THAT(events.texts(),
              ::testing::ElementsAre("construct 0", "construct 1", "stop 1", "stop 0"));
}

TEST(Service, LookupAfterConstructorThrowsRetries) {
  static bool should_fail;
  struct FailingService final : Service {
    FailingService() {
      if (std::exchange(should_fail, false)) throw std::range_error("injected");
    }
  };
  should_fail = true;
  const Runtime runtime({.threads = 1});
  EXPECT_THROW(runtime.loop(0).get_service<FailingService>(), std::range_error);
  EXPECT_NO_THROW(runtime.loop(0).get_service<FailingService>());
}

struct Shard {
  Task<int> read_later(const LifetimeTracker& tracker) const {
    co_await sleep_for(1s);
    co_return offset + LifetimeTracker::live* tracker.value();
  }

  int offset = 100;
};

template <class Argument>
concept AcceptedByPerLoop = requires(PerLoop<Shard>& shards, void (*function)(Shard&, int&)) {
  shards.invoke_on(0, function, std::declval<Argument>());
} || requires(PerLoop<Shard>& shards, void (*function)(Shard&, int&)) {
  shards.invoke_on_all(function, std::declval<Argument>());
};

// A mutable reference parameter would modify a copy of the caller's variable.
static_assert(!AcceptedByPerLoop<int&>);

/// Converts implicitly, so that a call creates a temporary LifetimeTracker.
struct ConvertibleToTracker {
  operator LifetimeTracker() const { return LifetimeTracker(7); }
};

EVCO_TEST(PerLoop, ReferenceWrapperModifiesCallersVariable) {
  int total = 0;
  const auto body = [&total](PerLoop<Shard>& shards) -> Task<> {
    const auto add_offset = [](Shard& shard, int& sum) { sum += shard.offset; };
    co_await shards.invoke_on(1, add_offset, std::ref(total));
    co_await shards.invoke_on_all(add_offset, std::ref(total));
  };
  co_await with_per_loop([] { return Shard(); }, body);
  EXPECT_EQ(total, 300);
}

EVCO_TEST(PerLoop, ConvertedArgumentOutlivesCoroutine) {
  const auto body = [](PerLoop<Shard>& shards) -> Task<> {
    const auto read = [](Shard& shard, const LifetimeTracker& tracker) {
      return shard.read_later(tracker);
    };
    EXPECT_EQ(co_await shards.invoke_on(1, read, ConvertibleToTracker()), 107);
    EXPECT_EQ(co_await shards.invoke_on(1, &Shard::read_later, ConvertibleToTracker()), 107);
  };
  co_await with_per_loop([] { return Shard(); }, body);
}

}  // namespace
}  // namespace evco::test
