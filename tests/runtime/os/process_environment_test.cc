// The runtime under a broken stderr, `fork`, `exit` and resource limits.

#include <evco/runtime/base/standard_error.h>
#include <evco/runtime/pool/blocking.h>
#include <evco/tests/runtime/helpers.h>
#include <evco/tests/runtime/os/child_process.h>
#include <evco/tests/runtime/pipe.h>
#include <evco/tests/support/wait.h>
#include <gmock/gmock.h>
#include <pthread.h>
#include <sys/resource.h>
#include <sys/socket.h>

#include <algorithm>
#include <fstream>
#include <optional>
#include <sstream>

namespace evco::test {
namespace {

using EnvironmentDeathTest = ProcessDeathTest;

/// Makes a blocking duplicate of `descriptor` the process's stderr while this object exists.
class StderrRedirection {
 public:
  explicit StderrRedirection(int descriptor) {
    dup2(descriptor, STDERR_FILENO);
    fcntl(STDERR_FILENO, F_SETFL, 0);
  }
  ~StderrRedirection() { dup2(saved_.get(), STDERR_FILENO); }

 private:
  Descriptor saved_{dup(STDERR_FILENO)};
};

/// Returns a pipe's wrapper with the two ends of a stream socket pair.
Pipe make_socket_pipe() {
  std::array<int, 2> ends{};
  EXPECT_EQ(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends.data()), 0);
  Pipe pipe;
  pipe.read_end = Descriptor(ends[0]);
  pipe.write_end = Descriptor(ends[1]);
  return pipe;
}

Task<> fail_immediately(std::string message) {
  throw std::runtime_error(message);
  co_return;
}

/// Runs `count` failing tasks under the default `on_error`, with `descriptor` as stderr.
void report_errors_to(int descriptor, const std::string& message, int count) {
  const StderrRedirection redirection(descriptor);
  Runtime runtime({.threads = 1});
  runtime.block_on([&] {
    for (int index = 0; index < count; ++index) {
      spawn(fail_immediately(message + std::to_string(index)));
    }
  });
}

std::string read_available(const Pipe& pipe) {
  std::string text(65'536, '\0');
  text.resize(std::max<ssize_t>(read(pipe.read_end.get(), text.data(), text.size()), 0));
  return text;
}

TEST(DefaultErrorReport, RepeatsNameTaskAndAreRateLimitedWithCount) {
  constexpr int kErrorCount = 1000;
  const Pipe pipe;
  Runtime({.threads = 1}).stop();  // Reports what earlier tests have omitted.
  report_errors_to(pipe.write_end.get(), "repeated ", kErrorCount);
  std::istringstream output(read_available(pipe));
  int written_count = 0;
  int omitted_count = 0;
  for (std::string line; std::getline(output, line);) {
    if (line.ends_with(" error reports omitted")) {
      omitted_count += std::stoi(line.substr(line.find(' ')));
    } else if (line.contains("repeated")) {
      EXPECT_THAT(line, ::testing::ContainsRegex("in task .*fail_immediately: repeated [0-9]+$"));
      ++written_count;
    }
  }
  EXPECT_GT(written_count, 0);
  EXPECT_LT(written_count, kErrorCount / 2);
  EXPECT_EQ(written_count + omitted_count, kErrorCount);
}

TEST(DefaultErrorReport, ClosedReaderRaisesNoSigpipe) {
  for (Pipe& pipe : std::array{Pipe(), make_socket_pipe()}) {
    pipe.read_end = Descriptor();
    report_errors_to(pipe.write_end.get(), "closed ", 2);
    const StderrRedirection redirection(pipe.write_end.get());
    EXPECT_FALSE(write_to_stderr("text"));
  }
}

TEST(DefaultErrorReport, FullStderrDoesNotBlockLoop) {
  for (const Pipe& pipe : std::array{Pipe(), make_socket_pipe()}) {
    const std::string block(4096, 'x');
    while (write(pipe.write_end.get(), block.data(), block.size()) > 0) continue;
    report_errors_to(pipe.write_end.get(), "full ", 2);
    EXPECT_EQ(fcntl(pipe.write_end.get(), F_GETFL) & O_NONBLOCK, 0);
    const StderrRedirection redirection(pipe.write_end.get());
    EXPECT_FALSE(write_to_stderr("text"));
  }
}

TEST(DefaultErrorReport, ReusedStderrNumberReceivesNothing) {
  const Pipe pipe;
  {
    const StderrRedirection redirection(pipe.write_end.get());
    fcntl(STDERR_FILENO, F_SETFD, FD_CLOEXEC);  // As on each descriptor that evco opens.
    EXPECT_FALSE(write_to_stderr("text"));
  }
  EXPECT_EQ(read_available(pipe), "");
}

void start_with_standard_descriptors_closed() {
  for (const int descriptor : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) close(descriptor);
  const Runtime runtime({.threads = 1});
  const auto is_null_device = [](int descriptor) {
    char byte = 0;
    return read(descriptor, &byte, 1) == 0 && write(descriptor, &byte, 1) == 1;
  };
  std::_Exit(std::ranges::all_of(std::array{0, 1, 2}, is_null_device) ? 0 : 1);
}

TEST_F(EnvironmentDeathTest, ClosedStandardDescriptorsAreNotReused) {
  EXPECT_EXIT(start_with_standard_descriptors_closed(), ::testing::ExitedWithCode(0), "");
}

TEST(Fork, InheritedRuntimeThrowsOnUseAndIsDestroyedSafely) {
  std::optional<Runtime> runtime(RuntimeOptions{.threads = 2});
  runtime->block_on(run_blocking([] {}));
  Loop& loop = runtime->loop(1);
  const auto run_child = [&] {
    EXPECT_THROW(runtime->block_on(yield()), std::logic_error);
    EXPECT_THROW(runtime->spawn(yield()), std::logic_error);
    EXPECT_THROW(runtime->dump_tasks(), std::logic_error);
    EXPECT_FALSE(loop.post([] {}));
    runtime->stop();
    runtime.reset();
    if (kCanCreateThreadsAfterFork) {
      EXPECT_EQ(Runtime({.threads = 2}).block_on(value_after(1ms, 3)), 3);
    }
    return !::testing::Test::HasFailure();
  };
  EXPECT_EQ(wait_for_child(fork_child(run_child)), 0);
  EXPECT_EQ(runtime->block_on(value_after(1ms, 4)), 4);
}

void exit_with_static_runtime(bool is_on_blocking_pool) {
  static Runtime runtime({.threads = 2});
  const auto exit_process = [] { std::exit(3); };  // NOLINT(concurrency-mt-unsafe)
  runtime.spawn(sleep_forever());
  if (is_on_blocking_pool) runtime.block_on(run_blocking(exit_process));
  runtime.block_on(exit_process);
}

TEST_F(EnvironmentDeathTest, ExitOnRuntimeThreadKeepsStatus) {
  EXPECT_EXIT(exit_with_static_runtime(false), ::testing::ExitedWithCode(3), "");
  EXPECT_EXIT(exit_with_static_runtime(true), ::testing::ExitedWithCode(3), "");
}

/// Limits the address space so that `thread_count` more thread stacks fit into it.
void limit_thread_count(std::size_t thread_count) {
  constexpr std::size_t kStackBytes = std::size_t{1} << 30;
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, kStackBytes);
  pthread_setattr_default_np(&attributes);
  std::size_t page_count = 0;
  std::ifstream("/proc/self/statm") >> page_count;
  const rlimit limit{page_count * getpagesize() + thread_count * kStackBytes + kStackBytes / 2,
                     RLIM_INFINITY};
  setrlimit(RLIMIT_AS, &limit);
}

void run_with_thread_limit(std::size_t thread_count) {
  limit_thread_count(thread_count);
  try {
    Runtime({.threads = 2}).block_on(run_blocking([] {}));
  } catch (const std::system_error& error) {
    write_to_stderr(error.what());
    std::_Exit(error.code() == std::errc::resource_unavailable_try_again ? 0 : 1);
  }
}

TEST_F(EnvironmentDeathTest, ThreadCreationFailureThrowsSystemError) {
  if (kSanitized) GTEST_SKIP() << "the sanitizers need unlimited address space";
  const ::testing::ExitedWithCode succeeded(0);
  EXPECT_EXIT(run_with_thread_limit(0), succeeded, "Runtime: create the watchdog thread");
  EXPECT_EXIT(run_with_thread_limit(1), succeeded, "Runtime: create the thread of loop 0");
  EXPECT_EXIT(run_with_thread_limit(2), succeeded, "Runtime: create the thread of loop 1");
  EXPECT_EXIT(run_with_thread_limit(3), succeeded, "run_blocking: create a thread");
}

}  // namespace
}  // namespace evco::test
