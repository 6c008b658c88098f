#include <evco/runtime/control/when_all.h>
#include <evco/runtime/control/with_cleanup.h>
#include <evco/runtime/os/signal_handler.h>
#include <evco/runtime/os/signals.h>
#include <evco/runtime/os/until_signal.h>
#include <evco/runtime/sync/select.h>
#include <evco/tests/runtime/helpers.h>
#include <evco/tests/runtime/os/child_process.h>
#include <evco/tests/support/wait.h>

#include <csignal>
#include <latch>
#include <optional>
#include <thread>

namespace evco::test {
namespace {

using SignalDeathTest = ProcessDeathTest;

bool has_default_action(int signal) {
  struct sigaction action{};
  sigaction(signal, nullptr, &action);
  return action.sa_handler == SIG_DFL;
}

Task<int> send_signal_and_wait(int signal) {
  kill(getpid(), signal);
  co_await sleep_forever();
  co_return 0;
}

/// Returns whether SIGTERM cancels the work of `until_signal` in a new runtime.
bool stops_on_sigterm() {
  return !Runtime({.threads = 1}).block_on(until_signal(send_signal_and_wait, SIGTERM));
}

EVCO_REAL_TIME_TEST(WaitForSignal, SignalWakesAllWaitersAndStaysPendingBetweenWaits) {
  JoinHandle<int> local_waiter = spawn(wait_for_signal(SIGUSR2));
  JoinHandle<int> remote_waiter = get_loop(1).spawn(wait_for_signal(SIGHUP, SIGUSR2));
  co_await run_on(get_loop(1), yield());
  co_await run_on(get_loop(1), yield());
  kill(getpid(), SIGUSR2);
  EXPECT_EQ(co_await local_waiter, SIGUSR2);
  EXPECT_EQ(co_await remote_waiter, SIGUSR2);
  kill(getpid(), SIGHUP);
  co_await sleep_for(2ms);
  EXPECT_EQ(co_await wait_for_signal(SIGHUP), SIGHUP);
  EXPECT_THROW(static_cast<void>(wait_for_signal(SIGKILL)), std::invalid_argument);
}

EVCO_REAL_TIME_TEST(WaitForSignal, UndeliveredSignalStaysPendingForSelect) {
  EXPECT_EQ((co_await select(wait_for_signal(SIGUSR2), sleep_for(1ms))).index(), 1);
  const auto fail_after_signal = []() -> Task<> {
    JoinHandle<int> observer = spawn(wait_for_signal(SIGUSR2));
    co_await yield();
    kill(getpid(), SIGUSR2);
    co_await observer;
    throw std::runtime_error("sibling");
  };
  EXPECT_EQ(co_await describe_outcome(when_all(wait_for_signal(SIGUSR2), fail_after_signal())),
            "sibling");
  EXPECT_EQ(std::get<0>(co_await select(wait_for_signal(SIGUSR2), sleep_for(30s))), SIGUSR2);
}

TEST(UntilSignal, SignalCancelsWorkAndDefaultActionIsRestored) {
  Runtime runtime({.threads = 1});
  EXPECT_EQ(runtime.block_on(until_signal(value_now(3))), 3);
  EXPECT_THROW(runtime.block_on(until_signal(fail_after(0s, "work"))), std::runtime_error);
  EXPECT_TRUE(has_default_action(SIGINT));
  EXPECT_EQ(runtime.block_on(until_signal(send_signal_and_wait, SIGTERM)), std::nullopt);
  EXPECT_TRUE(has_default_action(SIGINT));
  EXPECT_TRUE(wait_until([] { return has_default_action(SIGTERM); }));
}

void send_second_signal_during_cleanup(int second_signal, Delay delay) {
  const auto cleanup = [=]() -> Task<> {
    co_await sleep_for(delay);
    co_await send_signal_and_wait(second_signal);
  };
  Runtime({.threads = 1})
      .block_on(until_signal(with_cleanup(send_signal_and_wait(SIGTERM), cleanup)));
}

TEST_F(SignalDeathTest, SecondSignalTerminatesProcess) {
  using ::testing::KilledBySignal;
  EXPECT_EXIT(send_second_signal_during_cleanup(SIGTERM, 110ms), KilledBySignal(SIGTERM), "");
  EXPECT_EXIT(send_second_signal_during_cleanup(SIGINT, 0ms), KilledBySignal(SIGINT), "");
}

void send_duplicate_signals() {
  const auto send_twice = []() -> Task<> {
    std::raise(SIGTERM);  // Unlike with `kill`, two are never merged into one.
    std::raise(SIGTERM);
    co_await sleep_forever();
  };
  Runtime runtime({.threads = 1});
  runtime.block_on(until_signal(send_twice));
  std::raise(SIGTERM);
  std::_Exit(0);
}

TEST_F(SignalDeathTest, DuplicateSignalIsIgnoredDuringAndAfterWork) {
  EXPECT_EXIT(send_duplicate_signals(), ::testing::ExitedWithCode(0), "");
}

void stop_with_signals_blocked() {
  sigset_t signals;
  sigfillset(&signals);
  sigdelset(&signals, SIGALRM);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  alarm(60);
  Runtime({.threads = 1}).block_on([]() -> Task<> {
    kill(getpid(), SIGUSR1);  // Pending in the kernel until it has a handler.
    co_await wait_for_signal(SIGUSR1);
  });
  std::_Exit(stops_on_sigterm() ? 0 : 1);
}

TEST_F(SignalDeathTest, InheritedMaskDoesNotPreventDelivery) {
  EXPECT_EXIT(stop_with_signals_blocked(), ::testing::ExitedWithCode(0), "");
}

TEST(UntilSignal, NewRuntimeInForkedChildReceivesSignal) {
  if (!kCanCreateThreadsAfterFork) GTEST_SKIP() << "not supported by ThreadSanitizer";
  EXPECT_TRUE(stops_on_sigterm());
  std::optional<SignalHandler> inherited;
  inherited.emplace({SIGTERM}, [](int /*signal*/) {});
  const auto run_child = [&inherited] {
    inherited.reset();
    return stops_on_sigterm();
  };
  EXPECT_EQ(wait_for_child(fork_child(run_child)), 0);
}

TEST(SignalHandler, ForkedChildHasPreviousActionFromItsStart) {
  const SignalHandler handler({SIGUSR1}, [](int /*signal*/) {});
  for (int round = 0; round < 10; ++round) {
    const pid_t child = fork_child([] { return pause() == 0; });
    ASSERT_GT(child, 0);
    kill(child, SIGUSR1);
    ASSERT_TRUE(::testing::KilledBySignal(SIGUSR1)(wait_for_child(child)));
  }
}

TEST(SignalHandler, FunctionCanDestroyAndConstructHandlers) {
  std::latch replacement_called(1);
  std::optional<SignalHandler> replaced;
  const SignalHandler first({SIGUSR1}, [&](int /*signal*/) {
    replaced.emplace({SIGUSR2}, [&](int /*signal*/) { replacement_called.count_down(); });
    kill(getpid(), SIGUSR2);
  });
  replaced.emplace({SIGUSR1}, [](int /*signal*/) { ADD_FAILURE(); });
  kill(getpid(), SIGUSR1);
  replacement_called.wait();
}

TEST(SignalHandler, DestructorWaitsForRunningCall) {
  std::latch started(1);
  bool is_finished = false;
  {
    const SignalHandler handler({SIGUSR1}, [&](int /*signal*/) {
      started.count_down();
      std::this_thread::sleep_for(20ms);
      is_finished = true;
    });
    kill(getpid(), SIGUSR1);
    started.wait();
  }
  EXPECT_TRUE(is_finished);
  EXPECT_TRUE(has_default_action(SIGUSR1));
}

}  // namespace
}  // namespace evco::test
