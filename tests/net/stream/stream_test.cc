#include <evco/net/client/connect.h>
#include <evco/net/server/listener.h>
#include <evco/net/socket/detail/socket.h>
#include <evco/net/stream/relay.h>
#include <evco/runtime/control/sleep.h>
#include <evco/runtime/control/timeout.h>
#include <evco/runtime/control/when_all.h>
#include <evco/runtime/schedule.h>
#include <evco/tests/net/stream/conformance.h>
#include <evco/tests/net/support.h>
#include <fcntl.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <stdexcept>
#include <thread>
#include <vector>

namespace evco::test {
namespace {

using namespace std::literals;

Task<std::pair<Stream, Stream>> connect_in_memory() { co_return Stream::pair(); }

INSTANTIATE_TEST_SUITE_P(
    Net, StreamConformance,
    ::testing::Values(StreamKind{"Tcp4", [] { return connect_pair("127.0.0.1:0"); }},
                      StreamKind{"Tcp6", [] { return connect_pair("[::1]:0"); }},
                      StreamKind{.name = "Unix",
                                 .connect = [] { return connect_pair(make_unique_unix_address()); },
                                 .can_show_reset = false},
                      StreamKind{"InMemory", connect_in_memory}),
    ::testing::PrintToStringParamName());

Task<> write_after(Delay delay, Stream& stream, std::string_view bytes) {
  co_await sleep_for(delay);
  co_await stream.write(bytes);
  co_await stream.flush();
}

EVCO_TEST(SpawnedWrite, CopiesItsBytes) {
  auto [local, remote] = Stream::pair();
  std::string text(100, 'a');
  spawn(local.write(text, "\n"));
  spawn(with_timeout(1s, local.write(text, "\n")));
  spawn(local.write_frame(text));
  text.assign(100, 'b');
  EXPECT_EQ(co_await remote.read_line(), std::string(100, 'a'));
  EXPECT_EQ(co_await remote.read_line(), std::string(100, 'a'));
  EXPECT_EQ(co_await remote.read_frame(), std::string(100, 'a'));
}

EVCO_TEST(SpawnedWrite, StartAfterStreamDestructionThrowsClosed) {
  JoinHandle<> late = spawn(Stream::pair().first.write("late"));
  const Result<> result = co_await as_result(late);
  EXPECT_EQ(result.error(), Errc::closed);
}

// Timeouts, to the tick.

EVCO_TEST(StreamTimeout, ReadTimeoutCountsFromLastReceivedByte) {
  auto [local, remote] = Stream::pair();
  remote.set_read_timeout(10s);
  co_await sleep_for(1min);
  const Clock::time_point start = Clock::now();
  const auto all = co_await when_all(as_result(remote.read_line()), write_after(9s, local, "a"),
                                     write_after(18s, local, "b"), write_after(20s, remote, "out"));
  EXPECT_EQ(std::get<0>(all).error(), std::errc::timed_out);
  EXPECT_EQ(Clock::now() - start, 28s);
}

EVCO_TEST(StreamTimeout, IdleTimeoutCountsOutputAndFiresOncePerPeriod) {
  auto [local, remote] = Stream::pair();
  const Clock::time_point start = Clock::now();
  remote.set_idle_timeout(10s);
  const auto results =
      co_await when_all(as_result(remote.read_some()), write_after(9s, remote, "out"));
  EXPECT_EQ(std::get<0>(results).error(), std::errc::timed_out);
  EXPECT_EQ(Clock::now() - start, 19s);
  EXPECT_THROW(co_await remote.read_some(), TimedOut);
  EXPECT_EQ(Clock::now() - start, 29s);
}

EVCO_TEST(StreamTimeout, ChangeAppliesToWaitingRead) {
  auto [local, remote] = Stream::pair();
  const Clock::time_point start = Clock::now();
  remote.set_read_timeout(1s);
  JoinHandle<std::string> reader = spawn(read_all(remote));
  co_await sleep_for(500ms);
  remote.set_read_timeout(Delay::forever());
  co_await sleep_for(9500ms);
  remote.set_read_timeout(2s);
  EXPECT_THROW(co_await reader, TimedOut);
  EXPECT_EQ(Clock::now() - start, 12s);
}

EVCO_TEST(StreamTimeout, MoveToKeepsDeadlines) {
  auto [local, remote] = Stream::pair();
  const Clock::time_point start = Clock::now();
  remote.set_read_timeout(10s);
  JoinHandle<std::string> reader = spawn(read_all(remote));
  JoinHandle<> writer = spawn(remote.write(get_test_payload(kMiB)));
  co_await sleep_for(6s);
  co_await remote.move_to(get_loop(1));
  EXPECT_THROW(co_await reader, TimedOut);
  EXPECT_EQ(Clock::now() - start, 10s);
  EXPECT_THROW(co_await writer, TimedOut);
  EXPECT_EQ(Clock::now() - start, 60s);
}

EVCO_REAL_TIME_TEST(StreamTimeout, IdleTimeoutFromAnotherThreadCountsFromTheCall) {
  auto [local, remote] = Stream::pair();
  co_await local.flush();
  std::thread([&] { local.set_idle_timeout(1min); }).join();
  EXPECT_FALSE(co_await try_with_timeout(5ms, local.read_some()));
}

EVCO_REAL_TIME_TEST(StreamTimeout, DataArrivingAtDeadlineIsDelivered) {
  auto [local, remote] = co_await connect_pair(make_unique_unix_address());
  remote.set_read_timeout(1ms);
  const auto send_and_stall = [socket = local.native_handle()] {
    EXPECT_EQ(write(socket, "x", 1), 1);
    std::this_thread::sleep_for(3ms);
  };
  const auto results =
      co_await when_all(with_timeout(1ms, remote.read_some()), make_task(send_and_stall));
  EXPECT_EQ(std::get<0>(results), "x"sv);
}

/// Reads `step` bytes each virtual second, past the stream's own buffering.
Task<> read_slowly_until_write_timeout(Address address, std::size_t step) {
  auto [local, remote] = co_await connect_pair(address);
  local.set_write_timeout(20s);
  JoinHandle<> writer = spawn(local.write(get_test_payload(8 * kMiB)));
  std::vector<char> buffer(step);
  for (int second = 0; second < 80; ++second) {
    co_await sleep_for(1s);
    // Virtual time stands still while this waits for the kernel.
    pollfd readable{.fd = remote.native_handle(), .events = POLLIN};
    poll(&readable, 1, 1000);
    CO_ASSERT_GT(read(remote.native_handle(), buffer.data(), step), 0);
    CO_ASSERT_FALSE(writer.done()) << "after " << second << " s";
  }
  EXPECT_THROW(co_await writer, TimedOut);
}

EVCO_TEST(StreamTimeout, SlowReaderDoesNotTriggerWriteTimeout) {
  co_await read_slowly_until_write_timeout(make_unique_unix_address(), 4 * kKiB);
  co_await read_slowly_until_write_timeout("127.0.0.1:0", 32 * kKiB);
}

// Buffers.

EVCO_TEST(Stream, ReadLineOfFragmentedInputScansEachByteOnce) {
  auto [local, remote] = Stream::pair();
  JoinHandle<std::optional<BufferSlice>> line = spawn(remote.read_line());
  for (std::size_t piece = 0; piece < 100; ++piece) {
    co_await local.write("abc");
    co_await sleep_for(1s);
    // A second scan would stop at this.
    const_cast<char&>(remote.buffered().at(3 * piece)) = '\n';
  }
  co_await local.write("\n");
  EXPECT_EQ((co_await line).value().size(), 300U);
}

EVCO_TEST(Stream, WaitingReadHoldsNoBuffer) {
  auto [local, remote] = Stream::pair();
  co_await when_all(local.write(get_test_payload(kMiB)), remote.read_exact(kMiB));
  EXPECT_FALSE(co_await try_with_timeout(1s, remote.read_some()));
  EXPECT_EQ(remote.buffered().data(), nullptr);
}

EVCO_REAL_TIME_TEST(Stream, SendFileWithinOutputLimitIsUnaffectedByALaterRewrite) {
  auto [local, remote] = co_await connect_pair();
  const Descriptor file = create_temporary_file("first");
  co_await local.send_file(file.get());
  co_await local.close();
  CO_ASSERT_EQ(pwrite(file.get(), "other", 5, 0), 5);
  EXPECT_EQ(co_await read_all(remote), "first");
}

EVCO_REAL_TIME_TEST(Stream, SendFileOfUncachedFileReadsNoDiskOnTheLoop) {
  auto [local, remote] = co_await connect_pair();
  const Descriptor file(open(::testing::TempDir().c_str(), O_TMPFILE | O_RDWR | O_CLOEXEC, 0600));
  CO_ASSERT_EQ(write(file.get(), get_test_payload(8 * kMiB).data(), 8 * kMiB), ssize_t{8 * kMiB});
  fsync(file.get());
  posix_fadvise(file.get(), 0, 0, POSIX_FADV_DONTNEED);
  const auto get_input_block_count = [] {
    rusage usage{};
    getrusage(RUSAGE_THREAD, &usage);
    return usage.ru_inblock;
  };
  const auto initial_count = get_input_block_count();
  co_await when_all(local.send_file(file.get()), expect_bytes(remote, get_test_payload(8 * kMiB)));
  EXPECT_EQ(get_input_block_count(), initial_count);
}

EVCO_SHUFFLED_TEST(Stream, PairWithOneByteCapacityDeliversAllBytes) {
  EXPECT_THROW(Stream::pair(0), std::invalid_argument);
  auto [local, remote] = Stream::pair(1);
  co_await when_all(write_and_shutdown(local, get_test_payload(300)),
                    run_on(get_loop(1), expect_bytes(remote, get_test_payload(300))));
}

EVCO_TEST(Stream, SendFileWithNoReportedSizeSendsContents) {
  auto [local, remote] = co_await connect_pair(make_unique_unix_address());
  const Descriptor file(open("/proc/version", O_RDONLY | O_CLOEXEC));
  const std::uint64_t sent = co_await local.send_file(file.get());
  co_await local.close();
  const std::string text = co_await read_all(remote);
  EXPECT_TRUE(text.starts_with("Linux version")) << text;
  EXPECT_EQ(sent, text.size());
}

EVCO_TEST(Relay, PeerClosingDuringUploadHasItsReplyDelivered) {
  auto [client, downstream] = Stream::pair(16);
  auto [upstream, origin] = Stream::pair();
  downstream.set_output_limit(16);
  JoinHandle<RelayTotals> relay_task = spawn(relay(downstream, upstream));
  co_await write_after(1s, origin, get_test_payload(1000));
  co_await write_after(1s, origin, get_test_payload(1000, 1000));
  co_await origin.close();
  for (int piece = 0; piece < 3; ++piece) co_await write_after(1s, client, "upload");
  co_await expect_bytes(client, get_test_payload(2000));
  EXPECT_TRUE(co_await read_until_error(client));
  EXPECT_EQ(CO_ERROR_OF(relay_task), std::errc::broken_pipe);
}

// Sockets.

int get_option(const Stream& stream, int level, int name) {
  return evco::detail::get_socket_option(stream.native_handle(), level, name);
}

EVCO_REAL_TIME_TEST(Socket, ConnectSetsAddressesAndDefaultOptions) {
  auto [client, server] = co_await connect_pair();
  EXPECT_EQ(client.peer_address(), server.local_address());
  EXPECT_EQ(client.local_address(), server.peer_address());
  for (Stream* stream : std::array{&client, &server}) {
    EXPECT_EQ(get_option(*stream, IPPROTO_TCP, TCP_NODELAY), 1);
    EXPECT_EQ(get_option(*stream, SOL_SOCKET, SO_KEEPALIVE), 1);
    EXPECT_EQ(fcntl(stream->native_handle(), F_GETFD), FD_CLOEXEC);
  }
  client.set_options({.no_delay = false, .keep_alive_idle = 5s});
  EXPECT_EQ(get_option(client, IPPROTO_TCP, TCP_NODELAY), 0);
  EXPECT_EQ(get_option(client, IPPROTO_TCP, TCP_KEEPIDLE), 5);
}

EVCO_REAL_TIME_TEST(Socket, ErrorMessageNamesOperationAndPeer) {
  auto [client, server] = co_await connect_pair();
  server.abort();
  EXPECT_EQ((co_await as_result(client.read_some())).message(),
            "read from " + client.peer_address().to_string() + ": Connection reset by peer");
}

EVCO_REAL_TIME_TEST(Socket, FromDescriptorAcceptsOnlyConnectedStreamSockets) {
  std::array<int, 2> streams{};
  CO_ASSERT_EQ(socketpair(AF_UNIX, SOCK_STREAM, 0, streams.data()), 0);
  Stream local = Stream::from_descriptor(Descriptor(streams[0]));
  Stream remote = Stream::from_descriptor(Descriptor(streams[1]));
  co_await when_all(local.write(get_test_payload(kMiB)),
                    expect_bytes(remote, get_test_payload(kMiB)));

  local.abort();
  EXPECT_TRUE((co_await as_result(local.read_some())).message().contains("unnamed Unix socket"));

  EXPECT_THROW(Stream::from_descriptor({}), std::system_error);
  EXPECT_THROW(Stream::from_descriptor(create_temporary_file("text")), std::system_error);
  for (const int type : std::array{SOCK_DGRAM, SOCK_STREAM}) {
    EXPECT_THROW(Stream::from_descriptor(Descriptor(socket(AF_INET, type, 0))), std::system_error);
  }
}

TEST(Socket, DestructorWithoutLoopEndsCleanlyDespiteUnreadInput) {
  Listener listener = Listener::bind(make_unique_unix_address());
  const Descriptor client = connect_blocking(listener.local_address());
  ASSERT_EQ(write(client.get(), "unread", 6), 6);
  std::optional<Stream> stream = listener.try_accept();
  ASSERT_TRUE(stream);
  EXPECT_THROW(static_cast<void>(stream->try_write("x")), std::logic_error);
  stream.reset();
  char byte = 0;
  EXPECT_EQ(read(client.get(), &byte, 1), 0);
}

EVCO_REAL_TIME_TEST(Socket, ReusedDescriptorNumberAfterAbortWorks) {
  auto [local, remote] = co_await connect_pair();
  auto [spare, peer] = co_await connect_pair();
  JoinHandle<std::string> reader = spawn(read_all(local));
  JoinHandle<> writer = spawn(local.write(get_test_payload(kSocketOverflowSize)));
  co_await remote.fill(1);
  const int number = local.native_handle();
  local.abort();
  Stream reused = Stream::from_descriptor(Descriptor(dup2(spare.native_handle(), number)));
  const auto results = co_await when_all(reused.read_some(), write_after(1ms, peer, "new"));
  EXPECT_EQ(std::get<0>(results), "new"sv);
  EXPECT_EQ(CO_ERROR_OF(reader), Errc::closed);
  EXPECT_EQ(CO_ERROR_OF(writer), Errc::closed);
}

EVCO_REAL_TIME_TEST(Socket, InputWithoutReaderLeavesLoopIdle) {
  auto [local, remote] = co_await connect_pair(make_unique_unix_address());
  EXPECT_FALSE(co_await try_with_timeout(1ms, remote.read_some()));
  co_await write_and_shutdown(local, "late");
  const LoopStats before = get_loop(0).stats();
  co_await sleep_for(10ms);
  EXPECT_EQ(get_loop(0).stats().bytes_received, before.bytes_received);
  EXPECT_LT(get_loop(0).stats().wake_ups - before.wake_ups, 10U);
  EXPECT_EQ(co_await read_all(remote), "late");
}

EVCO_REAL_TIME_TEST(Socket, WriteToResetPeerThrowsWithoutSigpipe) {
  std::signal(SIGPIPE, SIG_DFL);
  const Descriptor file = create_temporary_file(get_test_payload(kMiB));
  for (int workload = 0; workload < 3; ++workload) {
    auto [local, remote] = co_await connect_pair();
    remote.abort();
    // The read takes the reset, which leaves the kernel with EPIPE for what follows.
    EXPECT_EQ(CO_ERROR_OF(local.read_some()), std::errc::connection_reset);
    std::error_code error;
    if (workload == 0) error = CO_ERROR_OF(local.write(get_test_payload(kMiB)));
    if (workload == 1) error = CO_ERROR_OF(local.write("two parts", get_test_payload(kMiB)));
    if (workload == 2) error = CO_ERROR_OF(local.send_file(file.get()));
    EXPECT_EQ(error, std::errc::broken_pipe);
  }
}

/// A peer that is always faster than the loop, in both directions.
class AlwaysReadyTransport final : public Transport {
 public:
  int get_descriptor() const noexcept override { return -1; }
  IoResult receive(std::span<char> buffer) noexcept override {
    return {.bytes = get_test_payload(buffer.size()).copy(buffer.data(), buffer.size())};
  }
  IoResult send(std::span<const iovec> parts) noexcept override {
    return {.bytes = get_total_size(parts)};
  }
  IoResult shutdown_write() noexcept override { return {}; }
  void abort() noexcept override {}
};

EVCO_REAL_TIME_TEST(Socket, AlwaysReadyTransportStarvesNoOtherTask) {
  enum class Workload { kChunks, kLines, kSmallWrites, kLargeWrites };
  constexpr auto kRunForever = [](Workload workload) -> Task<> {
    Stream stream = Stream::from_transport(std::make_unique<AlwaysReadyTransport>());
    for (;;) {
      if (workload == Workload::kChunks) co_await stream.read_some();
      if (workload == Workload::kLines) co_await stream.read_line();
      if (workload == Workload::kSmallWrites) co_await stream.write("x");
      if (workload == Workload::kLargeWrites) co_await stream.write(get_test_payload(8 * kMiB));
    }
  };
  std::vector<JoinHandle<>> tasks;
  tasks.reserve(4);
  for (int workload = 0; workload < 4; ++workload)
    tasks.push_back(spawn(kRunForever, static_cast<Workload>(workload)));
  auto [local, remote] = co_await connect_pair();
  for (int round = 0; round < 3; ++round) {
    co_await write_after(1ms, local, "ping");
    EXPECT_EQ(co_await remote.read_some(), "ping"sv);
  }
  // They are left for the runtime to stop.
  for (const JoinHandle<>& task : tasks) EXPECT_FALSE(task.done());
}

}  // namespace
}  // namespace evco::test
