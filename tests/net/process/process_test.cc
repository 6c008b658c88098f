#include <evco/net/process/process.h>
#include <evco/runtime/control/sleep.h>
#include <evco/runtime/control/timeout.h>
#include <evco/runtime/control/when_all.h>
#include <evco/runtime/control/when_any.h>
#include <evco/runtime/loop/io_wait.h>
#include <evco/runtime/pool/blocking.h>
#include <evco/runtime/task/result.h>
#include <evco/runtime/testing/gtest.h>
#include <evco/tests/net/process/support.h>
#include <evco/tests/runtime/file/support.h>
#include <evco/tests/support/wait.h>
#include <fcntl.h>
#include <gmock/gmock.h>
#include <poll.h>
#include <sys/fsuid.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <semaphore>

namespace evco::test {
namespace {

using namespace std::chrono_literals;
using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::Not;
using ::testing::StartsWith;
using ::testing::ThrowsMessage;

/// Whether this process has a child, running or zombie.
bool has_child() {
  siginfo_t info{};
  return waitid(P_ALL, 0, &info, WEXITED | WNOHANG | WNOWAIT) == 0;
}

/// An orphan's zombie may remain, as it belongs to another parent.
bool has_terminated(int pid) {
  const std::string status = load_contents("/proc/" + std::to_string(pid) + "/stat");
  return status.empty() || status.contains(") Z ");
}

Task<bool> wait_for_condition(std::function<bool()> condition) {
  co_return co_await run_blocking([&] { return wait_until(condition); });
}

EVCO_REAL_TIME_TEST(RunProcess, InputIsDeliveredAndOutputCaptured) {
  const std::string text = "10\n9\n";
  const auto result = co_await run_process({"sort", "-n"}, {.input = text});
  EXPECT_TRUE(result.is_success());
  EXPECT_EQ(result.signal, 0);
  EXPECT_EQ(result.standard_output, "9\n10\n");
  EXPECT_EQ(result.standard_error, "");
  EXPECT_EQ((co_await run_process({"cat"})).standard_output, "");
  EXPECT_FALSE(has_child());
}

EVCO_REAL_TIME_TEST(RunProcess, FailingChildReturnsExitCodeOrSignal) {
  const auto exited = co_await run_process({"sh", "-c", "echo problem >&2; exit 3"});
  EXPECT_EQ(exited.exit_code, 3);
  EXPECT_EQ(exited.standard_error, "problem\n");
  const auto killed = co_await run_process({"sh", "-c", "kill -TERM $$"});
  EXPECT_EQ(killed.signal, SIGTERM);
  EXPECT_EQ(killed.exit_code, -1);
}

EVCO_REAL_TIME_TEST(RunProcess, ArgumentsReachNoShell) {
  const auto result = co_await run_process({"printf", "[%s]", "$HOME; *", "", "\xff 'a'"});
  EXPECT_EQ(result.standard_output, "[$HOME; *][][\xff 'a']");

  const ScratchDirectory directory;
  const auto script = directory.create_file("script", "echo interpreted\n");
  std::filesystem::permissions(script, std::filesystem::perms::owner_all);
  EXPECT_EQ(CO_CODE_OF(run_process({script})), std::errc::executable_format_error);
}

EVCO_REAL_TIME_TEST(RunProcess, AllThreePipesFullDoNotDeadlock) {
  const std::string input = make_random_bytes(2'000'000);
  const auto result = co_await run_process({"tee", "/dev/stderr"}, {.input = input});
  EXPECT_TRUE(result.standard_output == input);
  EXPECT_TRUE(result.standard_error == input);
}

EVCO_REAL_TIME_TEST(RunProcess, UnreadInputRaisesNoSigpipe) {
  const auto previous_handler = std::signal(SIGPIPE, SIG_DFL);
  const std::string input(1'000'000, 'x');
  EXPECT_TRUE((co_await run_process({"true"}, {.input = input})).is_success());
  Process child = Process::spawn({"true"});
  EXPECT_THAT(CO_MESSAGE_OF(child.standard_input().write(input)),
              HasSubstr("the standard input of \"true\": Broken pipe"));
  std::signal(SIGPIPE, previous_handler);
}

EVCO_REAL_TIME_TEST(RunProcess, OutputOverLimitThrowsAndKillsChild) {
  EXPECT_THAT(
      CO_MESSAGE_OF(run_process({"yes"})),
      StartsWith("run_process \"yes\": standard_output exceeds max_output_bytes (16777216)"));
  EXPECT_THAT(CO_MESSAGE_OF(run_process({"sh", "-c", "printf 12345 >&2; sleep 100"},
                                        {.max_output_bytes = 4})),
              HasSubstr("standard_error exceeds max_output_bytes (4)"));
  EXPECT_FALSE(has_child());
  EXPECT_EQ((co_await run_process({"printf", "1234"}, {.max_output_bytes = 4})).standard_output,
            "1234");
}

EVCO_REAL_TIME_TEST(RunProcess, GrandchildOutputAfterExitIsCaptured) {
  const auto result = co_await run_process({"sh", "-c", "(sleep 0.05; echo late) &"});
  EXPECT_EQ(result.standard_output, "late\n");
}

EVCO_REAL_TIME_TEST(RunProcess, GrandchildHoldingUnreadInputDoesNotDelayResult) {
  const std::string input(1'000'000, 'x');
  const auto result = co_await with_timeout(
      kWaitTimeout, run_process({"sh", "-c", "exec 3<&0; sleep 100 >/dev/null 2>&1 & echo $!"},
                                {.input = input}));
  EXPECT_EQ(kill(std::stoi(result.standard_output), SIGKILL), 0);
}

EVCO_REAL_TIME_TEST(RunProcess, ChildWithClosedOutputsReceivesAllInput) {
  const std::string input(1'000'000, 'x');
  const auto result = co_await run_process(
      {"sh", "-c", "exec >/dev/null 2>&1; test $(wc -c) = 1000000"}, {.input = input});
  EXPECT_TRUE(result.is_success());
}

EVCO_REAL_TIME_TEST(RunProcess, CancelledWhileGrandchildHoldsPipeKillsGroup) {
  const ScratchDirectory directory;
  const auto [result, has_started] = co_await when_any(
      run_process({"sh", "-c", "sleep 100 & echo $! >pid"},
                  {.working_directory = directory.get_path()}),
      wait_for_condition([&] { return load_contents(directory / "pid").ends_with('\n'); }));
  EXPECT_FALSE(result.has_value());
  EXPECT_FALSE(has_child());
  const int grandchild = std::stoi(load_contents(directory / "pid"));
  EXPECT_TRUE(co_await wait_for_condition([&] { return has_terminated(grandchild); }));
}

EVCO_REAL_TIME_TEST(RunProcess, TimeoutAtAnyPointLeaksNoChildOrDescriptor) {
  co_await run_process({"true"});
  const auto descriptor_count = count_directory_entries("/proc/self/fd");
  for (int step = 0; step < 20; ++step) {
    EXPECT_FALSE(co_await try_with_timeout(step * 100us, run_process({"sleep", "100"})));
    EXPECT_FALSE(has_child());
  }
  EXPECT_EQ(count_directory_entries("/proc/self/fd"), descriptor_count);
}

EVCO_REAL_TIME_TEST(Process, ChildInheritsNoDescriptorOrSignalState) {
  const Descriptor inheritable(fcntl(STDERR_FILENO, F_DUPFD, 200));
  const auto previous_handler = std::signal(SIGPIPE, SIG_IGN);
  sigset_t blocked;
  sigemptyset(&blocked);
  sigaddset(&blocked, SIGTERM);
  pthread_sigmask(SIG_BLOCK, &blocked, nullptr);
  Process status = Process::spawn({"cat", "/proc/self/status"});
  Process descriptors = Process::spawn({"ls", "/proc/self/fd"});
  std::signal(SIGPIPE, previous_handler);

  const std::string text = co_await read_to_end(status.standard_output());
  const auto get_mask = [&](const std::string& field) {
    return std::stoull(text.substr(text.find(field) + field.size()), nullptr, 16);
  };
  EXPECT_EQ(get_mask("SigBlk:"), 0);
  EXPECT_EQ(get_mask("SigIgn:") & 0x7fff'ffff, 0) << "glibc reserves signals 32 and 33";
  EXPECT_EQ(co_await read_to_end(descriptors.standard_output()), "0\n1\n2\n3\n") << "3 is ls's own";
}

EVCO_REAL_TIME_TEST(RunProcess, EnvironmentAndWorkingDirectoryApply) {
  const auto isolated = co_await run_process(
      {"env"},
      {.environment = {{"A", "1"}, {"B", ""}, {"A", "x=y"}}, .inherit_environment = false});
  EXPECT_EQ(isolated.standard_output, "A=x=y\nB=\n");
  const auto extended = co_await run_process({"env"}, {.environment = {{"EVCO_ADDED", "1"}}});
  EXPECT_THAT('\n' + extended.standard_output,
              AllOf(HasSubstr("\nEVCO_ADDED=1\n"), HasSubstr("\nPATH=")));
  const auto reduced = co_await run_process({"env"}, {.environment = {{"PATH", std::nullopt}}});
  EXPECT_THAT('\n' + reduced.standard_output, Not(HasSubstr("\nPATH=")));
  EXPECT_EQ((co_await run_process({"pwd", "-P"}, {.working_directory = "/proc"})).standard_output,
            "/proc\n");
}

EVCO_REAL_TIME_TEST(RunProcess, InvalidRequestThrowsErrorNamingIt) {
  EXPECT_THAT(CO_MESSAGE_OF(run_process({"evco-missing"})),
              StartsWith("run_process \"evco-missing\": No such file"));
  EXPECT_THAT([] { Process::spawn({"/evco-missing"}); },
              ThrowsMessage<std::system_error>(StartsWith("Process::spawn \"/evco-missing\"")));
  EXPECT_THAT(CO_MESSAGE_OF(run_process({"true"}, {.working_directory = "/evco-missing"})),
              HasSubstr("working_directory \"/evco-missing\""));
  EXPECT_THAT(CO_MESSAGE_OF(spawn_process({"evco-missing"})),
              StartsWith("spawn_process \"evco-missing\": No such file"));
  EXPECT_THAT(CO_MESSAGE_OF(run_process({})), HasSubstr("arguments must not be empty"));
  const std::string nul("/\0b", 3);
  EXPECT_THAT(CO_MESSAGE_OF(run_process({"echo", nul})), HasSubstr("arguments[1]"));
  EXPECT_THAT(CO_MESSAGE_OF(run_process({"true"}, {.working_directory = nul})), HasSubstr("NUL"));
  EXPECT_THAT(CO_MESSAGE_OF(run_process({"true"}, {.environment = {{"A", nul}}})),
              HasSubstr("NUL"));
  EXPECT_THAT(CO_MESSAGE_OF(run_process({"true"}, {.environment = {{"A=B", "1"}}})),
              HasSubstr("environment name (\"A=B\")"));
  EXPECT_FALSE(has_child());
}

EVCO_REAL_TIME_TEST(RunProcess, IgnoredSigchldThrowsErrorNamingIt) {
  const auto previous_handler = std::signal(SIGCHLD, SIG_IGN);
  EXPECT_THAT(CO_MESSAGE_OF(run_process({"true"})), HasSubstr("SIGCHLD is ignored"));
  std::signal(SIGCHLD, previous_handler);
}

EVCO_REAL_TIME_TEST(Process, PipesCarryDataInBothDirections) {
  Process child = co_await spawn_process({"cat"});
  co_await child.standard_input().write("first\n");
  EXPECT_EQ(co_await child.standard_output().read_line(), "first");
  const std::string input = make_random_bytes(1'000'000);
  const auto [ignored, output, status] =
      co_await when_all(write_and_end(child.standard_input(), input),
                        read_to_end(child.standard_output()), child.wait());
  EXPECT_TRUE(output == input);
  EXPECT_TRUE(status.is_success());
  EXPECT_THAT([&] { child.standard_error(); },
              ThrowsMessage<std::logic_error>(HasSubstr("options.standard_error")));
  EXPECT_THROW(Process().get_pid(), std::logic_error);
}

EVCO_REAL_TIME_TEST(Process, WaitDiscardsNoOutput) {
  Process child = Process::spawn({"sh", "-c", "cat; echo output; echo error >&2; exit 7"},
                                 {.standard_input = Stdio::kNull, .standard_error = Stdio::kPipe});
  EXPECT_EQ((co_await child.wait()).exit_code, 7);
  EXPECT_EQ((co_await child.wait()).exit_code, 7);
  EXPECT_EQ(co_await read_to_end(child.standard_output()), "output\n");
  EXPECT_EQ(co_await read_to_end(child.standard_error()), "error\n");
}

EVCO_REAL_TIME_TEST(Process, SendSignalEndsWaitsOnTwoLoops) {
  Process child = Process::spawn({"sleep", "100"});
  EXPECT_FALSE(co_await try_with_timeout(2ms, child.wait()));
  auto remote_wait = Loop::current()->runtime().loop(1).spawn(child.wait());
  EXPECT_THAT([&] { child.send_signal(1000); },
              ThrowsMessage<std::system_error>(HasSubstr("signal (1000)")));
  EXPECT_TRUE(child.send_signal(SIGTERM));
  EXPECT_EQ((co_await child.wait()).signal, SIGTERM);
  EXPECT_EQ((co_await remote_wait).signal, SIGTERM);
  EXPECT_FALSE(child.send_signal(SIGTERM));
}

EVCO_REAL_TIME_TEST(Process, DroppedHandleKillsGroupAndLeavesNoZombie) {
  Process child = Process::spawn({"sh", "-c", "sleep 100 & echo $!; wait"});
  const int grandchild = std::stoi(std::string(*co_await child.standard_output().read_line()));
  child = {};
  EXPECT_TRUE(
      co_await wait_for_condition([&] { return !has_child() && has_terminated(grandchild); }));
}

EVCO_REAL_TIME_TEST(Process, DroppedHandleDiscardsBufferedInput) {
  Process child = co_await spawn_process({"sleep", "100"});
  // A second reader, as a descendant outside the process group would be.
  const std::string path =
      "/proc/self/fd/" + std::to_string(child.standard_input().native_handle());
  const Descriptor reader(open(path.c_str(), O_RDONLY | O_NONBLOCK));
  EXPECT_TRUE(child.standard_input().try_write(std::string(1'000'000, 'x')));
  co_await wait_readable(reader.get());
  child = {};
  EXPECT_TRUE(co_await wait_for_condition([&] {
    pollfd request{.fd = reader.get()};
    return poll(&request, 1, 0) == 1;  // POLLHUP.
  }));
}

TEST(Process, UnsearchableWorkingDirectoryThrowsErrorNamingIt) {
  const ScratchDirectory directory;
  std::filesystem::permissions(directory.get_path(), std::filesystem::perms::owner_read);
  constexpr uid_t kUnprivilegedUser = 65534;  // Root can search any directory.
  setfsuid(kUnprivilegedUser);
  if (std::error_code error; std::filesystem::exists(directory.get_path() / ".", error)) {
    GTEST_SKIP() << "this user namespace has no unprivileged user";
  }
  EXPECT_THAT([&] { Process::spawn({"true"}, {.working_directory = directory.get_path()}); },
              ThrowsMessage<std::system_error>(HasSubstr("working_directory")));
  setfsuid(geteuid());
}

TEST(SpawnProcess, CancelledWhileQueuedStartsNoChild) {
  Runtime runtime({.threads = 1, .blocking_threads = 1});
  std::binary_semaphore released(0);
  runtime.spawn(run_blocking([&] { released.acquire(); }));
  EXPECT_FALSE(runtime.block_on(try_with_timeout(1ms, spawn_process({"true"}))));
  released.release();
  runtime.stop();
  EXPECT_FALSE(has_child());
}

TEST(Process, DroppedAtShutdownOrWithoutLoopLeavesNoZombie) {
  {
    const Process child = Process::spawn({"sleep", "100"}, {.new_process_group = false});
    EXPECT_EQ(getpgid(child.get_pid()), getpgrp());
  }
  EXPECT_FALSE(has_child());

  Runtime runtime({.threads = 1});
  runtime.spawn([]() -> Task<> {
    Process child = Process::spawn({"sleep", "100"});
    co_await child.wait();
  });
  EXPECT_TRUE(wait_until(has_child));
  runtime.stop();
  EXPECT_FALSE(has_child());
}

}  // namespace
}  // namespace evco::test
