// Other libraries' awaitables, user-defined waiters, and an adopted ev_loop.

#include <ev.h>
#include <evco/runtime/control/timeout.h>
#include <evco/tests/runtime/helpers.h>
#include <unistd.h>

#include <coroutine>
#include <thread>

namespace evco::test {
namespace {

/// Resumes its caller on a thread of its own, as a thread pool's awaitable does.
struct ResumeOnNewThread : std::suspend_always {
  void await_suspend(std::coroutine_handle<> caller) const {
    std::jthread& started = *thread;
    started = std::jthread([caller] { caller.resume(); });
  }
  LifetimeTracker await_resume() const {
    if (fail) throw std::runtime_error("foreign");
    return LifetimeTracker(3);
  }

  std::jthread* thread;
  bool fail = false;
};

struct WithCoAwaitOperator {
  ResumeOnNewThread operator co_await() const { return {.thread = thread}; }

  std::jthread* thread;
};

EVCO_REAL_TIME_TEST(ExternalAwaitable, ResumptionOnOtherThreadReturnsToOwnerLoop) {
  const pid_t owner_thread = gettid();
  std::jthread thread;
  EXPECT_EQ((co_await ResumeOnNewThread{.thread = &thread}).value(), 3);
  EXPECT_EQ((co_await with_timeout(0s, WithCoAwaitOperator{&thread})).value(), 3);
  EXPECT_EQ(co_await describe_outcome(ResumeOnNewThread{.thread = &thread, .fail = true}),
            "foreign");
  co_await std::suspend_never();
  EXPECT_EQ(gettid(), owner_thread);
  EXPECT_EQ(LifetimeTracker::live, 0);
}

/// Starts on `target_loop`, as an operation on a stream that another loop owns does.
class RemoteWaiter final : public Waiter {
 public:
  RemoteWaiter(Loop& target_loop, bool should_wait)
      : target_loop_(target_loop), should_wait_(should_wait) {}

  Started start() override {
    if (&loop() != &target_loop_) return start_on(target_loop_);
    start_loop_index_ = get_loop_index();
    return should_wait_ ? Started::kWaiting : Started::kDone;
  }
  std::size_t result() const { return start_loop_index_; }

 private:
  bool withdraw() noexcept override {
    EXPECT_EQ(Loop::current(), &target_loop_);
    return true;
  }

  Loop& target_loop_;
  bool should_wait_;
  std::size_t start_loop_index_ = 0;
};

EVCO_REAL_TIME_TEST(Waiter, StartAndCancelOnOtherLoopResumeOnOriginalLoop) {
  EXPECT_EQ(co_await RemoteWaiter(get_loop(1), /*should_wait=*/false), 1);
  EXPECT_EQ(get_loop_index(), 0);
  const auto wait = []() -> Task<> {
    EXPECT_EQ(co_await describe_outcome(RemoteWaiter(get_loop(1), /*should_wait=*/true)),
              "cancelled");
    EXPECT_EQ(get_loop_index(), 0);
  };
  for (int round = 0; round < 100; ++round) co_await with_timeout(round * 1us, wait());
}

TEST(Adoption, AdoptedLoopRunsWatchersAndTasks) {
  struct ev_loop* const ev = ev_loop_new(EVFLAG_AUTO);
  struct Program {
    ev_timer timer{};
    std::vector<std::string> log;
    pid_t thread = gettid();
  } program;
  {
    const Runtime runtime({.threads = 2, .adopt = ev});
    constexpr auto kOnTimer = [](struct ev_loop*, ev_timer* timer, int) {
      auto& self = *static_cast<Program*>(timer->data);
      self.log.emplace_back("callback");
      spawn([&self]() -> Task<> {
        co_await run_on(get_loop(1), sleep_for(2ms));
        EXPECT_EQ(gettid(), self.thread);
        self.log.emplace_back("task");
      });
    };
    ev_timer_init(&program.timer, kOnTimer, 0.001, 0);
    program.timer.data = &program;
    ev_timer_start(ev, &program.timer);
    ev_run(ev, 0);
    EXPECT_EQ(program.log, (std::vector<std::string>{"callback", "task"}));
    spawn([](LifetimeTracker) -> Task<> { co_await sleep_forever(); }, LifetimeTracker());
  }
  EXPECT_EQ(LifetimeTracker::live, 0);
  EXPECT_EQ(Loop::current(), nullptr);
  EXPECT_EQ(ev_run(ev, 0), 0);
  ev_loop_destroy(ev);
}

}  // namespace
}  // namespace evco::test
