#include <evco/net/process/file_stream.h>
#include <evco/net/process/standard_streams.h>
#include <evco/net/stream/relay.h>
#include <evco/net/transport/detail/local_transport.h>
#include <evco/runtime/control/timeout.h>
#include <evco/runtime/control/when_all.h>
#include <evco/runtime/task/result.h>
#include <evco/runtime/testing/gtest.h>
#include <evco/tests/net/process/support.h>
#include <evco/tests/runtime/file/support.h>
#include <evco/tests/support/wait.h>
#include <fcntl.h>
#include <gmock/gmock.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <termios.h>
#include <unistd.h>

#include <array>
#include <csignal>

namespace evco::test {
namespace {

using namespace std::chrono_literals;
using ::testing::HasSubstr;
using ::testing::ThrowsMessage;

/// What is written to `writer` can be read from `reader`. Both are blocking.
struct DescriptorPair {
  Descriptor reader;
  Descriptor writer;
};

DescriptorPair make_pipe() {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) throw_errno("pipe2");
  return {Descriptor(ends[0]), Descriptor(ends[1])};
}

DescriptorPair make_socket_pair() {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    throw_errno("socketpair");
  }
  return {Descriptor(ends[0]), Descriptor(ends[1])};
}

/// The reader is the terminal, in raw mode, and the writer is its master.
DescriptorPair make_terminal() {
  Descriptor master(posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC));
  std::array<char, 64> path{};
  if (unlockpt(master.get()) != 0 || ptsname_r(master.get(), path.data(), path.size()) != 0) {
    throw_errno("posix_openpt");
  }
  Descriptor terminal(open(path.data(), O_RDWR | O_NOCTTY | O_CLOEXEC));
  termios settings{};
  tcgetattr(terminal.get(), &settings);
  cfmakeraw(&settings);
  tcsetattr(terminal.get(), TCSANOW, &settings);
  return {std::move(terminal), std::move(master)};
}

DescriptorPair make_terminal_output() {
  auto [terminal, master] = make_terminal();
  return {std::move(master), std::move(terminal)};
}

bool is_blocking(const Descriptor& descriptor) {
  return (fcntl(descriptor.get(), F_GETFL) & O_NONBLOCK) == 0;
}

/// Calls `open_stream` while descriptor `number` is `replacement`, or closed if that is empty.
Stream open_redirected(Stream (*open_stream)(), int number, const Descriptor& replacement) {
  struct Restorer {
    ~Restorer() { dup2(original.get(), number); }
    int number;
    Descriptor original;
  } const restorer{number, Descriptor(fcntl(number, F_DUPFD_CLOEXEC, 3))};
  static_cast<void>(std::fflush(nullptr));
  replacement ? dup2(replacement.get(), number) : close(number);
  return open_stream();
}

Stream open_as_stdin(const Descriptor& input) {
  return open_redirected(open_stdin, STDIN_FILENO, input);
}

Stream open_as_stdout(const Descriptor& output) {
  return open_redirected(open_stdout, STDOUT_FILENO, output);
}

/// Both ends are on one loop, so a blocking call would never return.
Task<> expect_transfer(Stream& writer, Stream& reader, std::size_t size) {
  const std::string bytes = make_random_bytes(size);
  EXPECT_FALSE(co_await try_with_timeout(1ms, reader.read_some()));
  const auto results =
      co_await when_all(write_and_end(writer, bytes), reader.read_exact(bytes.size()));
  EXPECT_TRUE(std::get<1>(results) == std::string_view(bytes));
}

EVCO_REAL_TIME_TEST(FromDescriptor, PipeTransfersDataAndEnds) {
  auto [read_end, write_end] = make_pipe();
  const Descriptor shared(dup(read_end.get()));
  Stream reader = Stream::from_descriptor(std::move(read_end));
  Stream writer = Stream::from_descriptor(std::move(write_end));
  EXPECT_TRUE(is_blocking(shared));
  co_await expect_transfer(writer, reader, 1'000'000);
  EXPECT_FALSE(co_await reader.read_some());
  EXPECT_EQ(CO_CODE_OF(write_and_end(reader, "x")), std::errc::bad_file_descriptor);
}

EVCO_REAL_TIME_TEST(FromDescriptor, TerminalTransfersDataAndMasterSeesEnd) {
  auto ends = make_terminal();
  Stream terminal = Stream::from_descriptor(std::move(ends.reader));
  Stream master = Stream::from_descriptor(std::move(ends.writer));
  co_await expect_transfer(master, terminal, 200'000);
  co_await expect_transfer(terminal, master, 200'000);
  co_await terminal.close();
  EXPECT_FALSE(co_await master.read_some());
}

EVCO_REAL_TIME_TEST(PipeTransport, BlockingDescriptorsThatCannotBeReopenedDoNotBlock) {
  using detail::Direction;
  for (const auto mode : std::array{detail::PipeMode::kNowait, detail::PipeMode::kPolled}) {
    const auto make_stream = [mode](Descriptor& descriptor, Direction direction) {
      return Stream::from_transport(detail::make_pipe_transport(
          std::move(descriptor), direction, mode, /*awaits_writer=*/false, "a pipe"));
    };
    for (const auto make_pair : std::array{make_pipe, make_terminal_output}) {
      DescriptorPair ends = make_pair();
      Stream reader = make_stream(ends.reader, Direction::kInput);
      Stream writer = make_stream(ends.writer, Direction::kOutput);
      co_await expect_transfer(writer, reader, make_pair == make_pipe ? 200'000 : 30'000);
    }
  }
}

EVCO_REAL_TIME_TEST(StandardStreams, StdinOfAnyKindIsReadAndKeepsFlags) {
  for (const auto make_pair : std::array{make_pipe, make_socket_pair, make_terminal}) {
    DescriptorPair ends = make_pair();
    Stream input = open_as_stdin(ends.reader);
    Stream writer = Stream::from_descriptor(std::move(ends.writer));
    co_await expect_transfer(writer, input, 500'000);
    EXPECT_TRUE(is_blocking(ends.reader));
  }
}

EVCO_REAL_TIME_TEST(StandardStreams, StdoutOfAnyKindIsWrittenAndKeepsFlags) {
  for (const auto make_pair : std::array{make_pipe, make_socket_pair, make_terminal_output}) {
    DescriptorPair ends = make_pair();
    Stream output = open_as_stdout(ends.writer);
    Stream reader = Stream::from_descriptor(std::move(ends.reader));
    co_await expect_transfer(output, reader, 500'000);
    EXPECT_TRUE(is_blocking(ends.writer));
    co_await output.close();
    EXPECT_EQ(write(ends.writer.get(), "x", 1), 1);
    EXPECT_EQ(co_await reader.read_some(), "x");
  }
}

EVCO_REAL_TIME_TEST(StandardStreams, FilesAreUsedFromTheirSharedPosition) {
  const ScratchDirectory directory;
  const Descriptor file(open(directory.create_file("data", "0123").c_str(), O_RDWR));
  lseek(file.get(), 2, SEEK_SET);
  Stream input = open_as_stdin(file);
  EXPECT_EQ(co_await read_to_end(input), "23");
  Stream output = open_as_stdout(file);
  co_await output.write("45");
  co_await output.close();
  EXPECT_EQ(write(file.get(), "6", 1), 1);
  EXPECT_EQ(load_contents(directory / "data"), "0123456");
}

EVCO_REAL_TIME_TEST(StandardStreams, ClosedOrNullDescriptorsAreEmptyAndDiscard) {
  const std::array descriptors{Descriptor(), Descriptor(open("/dev/null", O_RDWR))};
  for (const Descriptor& descriptor : descriptors) {
    Stream input = open_as_stdin(descriptor);
    EXPECT_FALSE(co_await input.read_some());
    Stream output = open_as_stdout(descriptor);
    EXPECT_GT(output.native_handle(), STDERR_FILENO);
    co_await output.write(std::string(100'000, 'x'));
    co_await output.close();
  }
  EXPECT_THAT(
      [] { open_as_stdin(make_pipe().writer); },
      ThrowsMessage<std::system_error>(HasSubstr("standard input is not open for reading")));
}

EVCO_REAL_TIME_TEST(StandardStreams, FifoWhoseWriterHasClosedEnds) {
  const ScratchDirectory directory;
  mkfifo((directory / "fifo").c_str(), 0600);
  const Descriptor fifo(open((directory / "fifo").c_str(), O_RDONLY | O_NONBLOCK));
  directory.create_file("fifo", "text");
  Stream input = open_as_stdin(fifo);
  EXPECT_EQ(co_await read_to_end(input), "text");
}

EVCO_REAL_TIME_TEST(StandardStreams, ClosingStdinConsumesNoInput) {
  const DescriptorPair ends = make_pipe();
  Stream input = open_as_stdin(ends.reader);
  EXPECT_FALSE(co_await try_with_timeout(1ms, input.read_some()));
  EXPECT_EQ(write(ends.writer.get(), "next", 4), 4);
  co_await input.close();
  open_as_stdin(ends.reader);
  input = open_as_stdin(ends.reader);
  EXPECT_EQ(co_await with_timeout(kWaitTimeout, input.read_some()), "next");
}

EVCO_REAL_TIME_TEST(StandardStreams, StdoutWithoutReaderThrowsInsteadOfSigpipe) {
  const auto previous_handler = std::signal(SIGPIPE, SIG_DFL);
  for (const auto make_pair : std::array{make_pipe, make_socket_pair}) {
    const Descriptor writer = make_pair().writer;
    Stream output = open_as_stdout(writer);
    EXPECT_THAT(CO_MESSAGE_OF(write_and_end(output, "x")),
                HasSubstr("standard output: Broken pipe"));
  }
  std::signal(SIGPIPE, previous_handler);
}

TEST(StandardStreams, PendingReadOfStdinDoesNotDelayShutdown) {
  for (const auto make_pair : std::array{make_pipe, make_socket_pair, make_terminal}) {
    const DescriptorPair ends = make_pair();
    Runtime runtime({.threads = 1});
    std::atomic<bool> is_cancelled = false;
    runtime.spawn([&]() -> Task<> {
      Stream input = open_as_stdin(ends.reader);
      try {
        co_await input.read_line();
      } catch (const Cancelled&) {
        is_cancelled = true;
      }
    });
    runtime.block_on([] {});
    runtime.stop();
    EXPECT_TRUE(is_cancelled);
  }
}

EVCO_TEST(FileStream, CachedUncachedAndProcFilesAreReadWhole) {
  const ScratchDirectory directory;
  const std::string contents = "first\r\n" + make_random_bytes(2'000'000);
  const auto path = directory.create_file("data", contents);
  for (const bool is_cached : std::array{true, false}) {
    File file = co_await File::open(path);
    if (!is_cached) {
      fdatasync(file.native_handle());
      posix_fadvise(file.native_handle(), 0, 0, POSIX_FADV_DONTNEED);
    }
    Stream input = make_input_stream(std::move(file));
    EXPECT_EQ(co_await input.read_line(), "first");
    EXPECT_TRUE(co_await read_to_end(input) == contents.substr(7));
  }
  Stream input = make_input_stream(co_await File::open("/proc/self/cmdline"));
  EXPECT_EQ(co_await read_to_end(input), load_contents("/proc/self/cmdline"));
}

EVCO_REAL_TIME_TEST(FileStream, CancelledReadsLoseNoBytes) {
  // A file in /proc is always read on the pool.
  Stream input = make_input_stream(co_await File::open("/proc/self/cmdline"));
  std::string contents;
  for (;;) {
    const auto read = co_await try_with_timeout(0us, input.read_some());
    if (read && !*read) break;
    if (read) contents += **read;
  }
  EXPECT_EQ(contents, load_contents("/proc/self/cmdline"));
}

EVCO_TEST(FileStream, RelayCopiesFile) {
  const ScratchDirectory directory;
  const std::string contents = make_random_bytes(3'000'000);
  Stream input = make_input_stream(co_await File::open(directory.create_file("source", contents)));
  Stream output =
      make_output_stream(co_await File::open(directory / "copy", {.write = true, .create = true}));
  EXPECT_EQ((co_await relay(output, input)).second_to_first, contents.size());
  EXPECT_TRUE(load_contents(directory / "copy") == contents);
}

EVCO_REAL_TIME_TEST(FileStream, FifoWaitsForFirstWriter) {
  const ScratchDirectory directory;
  mkfifo((directory / "fifo").c_str(), 0600);
  Stream input = make_input_stream(co_await File::open(directory / "fifo"));
  EXPECT_FALSE(co_await try_with_timeout(2ms, input.read_some()));
  directory.create_file("fifo", "text");
  EXPECT_EQ(co_await read_to_end(input), "text");
}

EVCO_TEST(FileStream, FailedWriteFailsFlushAndLaterWrites) {
  const ScratchDirectory directory;
  Stream output =
      make_output_stream(co_await File::open(directory / "data", {.write = true, .create = true}));
  const auto previous_handler = std::signal(SIGXFSZ, SIG_IGN);
  rlimit previous_limit{};
  getrlimit(RLIMIT_FSIZE, &previous_limit);
  const rlimit limit{.rlim_cur = 4, .rlim_max = previous_limit.rlim_max};
  setrlimit(RLIMIT_FSIZE, &limit);
  co_await output.write("too long");
  const std::string message = CO_MESSAGE_OF(output.flush());
  setrlimit(RLIMIT_FSIZE, &previous_limit);
  std::signal(SIGXFSZ, previous_handler);
  EXPECT_THAT(message, HasSubstr("/data\": File too large"));
  EXPECT_EQ(CO_CODE_OF(write_and_end(output, "x")), std::errc::file_too_large);

  File read_only = co_await File::open(directory / "data");
  EXPECT_THAT([&] { make_output_stream(std::move(read_only)); },
              ThrowsMessage<std::system_error>(HasSubstr("is not open for writing")));
}

TEST(FileStream, DestroyedWithBufferedOutputWritesIt) {
  const ScratchDirectory directory;
  Runtime({.threads = 1}).block_on([&]() -> Task<> {
    Stream output = make_output_stream(
        co_await File::open(directory.create_file("log", "old\n"), {.append = true}));
    co_await output.write("new\n");
  });
  EXPECT_EQ(load_contents(directory / "log"), "old\nnew\n");
}

}  // namespace
}  // namespace evco::test
