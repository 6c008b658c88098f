// The tests on virtual time use Unix sockets, which deliver within the system call.

#include <evco/net/client/connect.h>
#include <evco/net/server/server.h>
#include <evco/net/stream/relay.h>
#include <evco/runtime/control/shield.h>
#include <evco/runtime/control/sleep.h>
#include <evco/runtime/control/timeout.h>
#include <evco/runtime/control/when_all.h>
#include <evco/runtime/control/with_cleanup.h>
#include <evco/runtime/schedule.h>
#include <evco/runtime/sync/channel.h>
#include <evco/runtime/testing/gtest.h>
#include <evco/tests/net/support.h>

#include <stdexcept>
#include <vector>

namespace evco::test {
namespace {

using namespace std::literals;

using Handler = std::function<Task<>(Stream&)>;

struct RunningServer {
  explicit RunningServer(Handler handler, ServerOptions options = {},
                         const Address& address = make_unique_unix_address())
      : server(Listener::bind(address), std::move(handler), std::move(options)),
        running(spawn(server.run())) {}

  Task<Stream> connect_client() const { return connect(server.local_address()); }

  /// Drains, and returns the elapsed time.
  Task<Clock::duration> stop() {
    const Clock::time_point start = Clock::now();
    server.drain();
    co_await running;
    EXPECT_EQ(server.connections(), 0U);
    EXPECT_EQ(Loop::current()->runtime().stats().total().connections, 0U);
    co_return Clock::now() - start;
  }

  Server server;
  JoinHandle<> running;
};

/// Collects what a server reports, as "PEER: TEXT".
struct ServerErrorLog {
  ServerOptions make_options(ServerOptions options = {}) const {
    options.on_error = [messages = messages](std::exception_ptr error, const Address& peer) {
      EXPECT_TRUE(messages.try_send(peer.to_string() + ": " + describe_exception(error)));
    };
    return options;
  }

  Channel<std::string> messages{100};
};

/// Echoes lines. Sleeps for two seconds on "slow", and throws on "throw".
Task<> echo_each_line(Stream& client) {
  while (co_await client.next_request()) {
    const auto line = (co_await client.read_line()).value();
    if (line == "slow") co_await sleep_for(2s);
    if (line == "throw") throw std::runtime_error("requested failure");
    co_await client.write(line, "\n");
  }
}

Task<> expect_echo(Stream& client) {
  co_await client.write("hello\n");
  EXPECT_EQ(co_await client.read_line(), "hello"sv);
}

Task<> sleep_forever(Stream& /*client*/) { co_await sleep_for(Delay::forever()); }

// Serving.

EVCO_SHUFFLED_TEST(Server, ServeWithMoveOnlyHandlerRunsUntilCancelled) {
  Listener listener = Listener::bind(make_unique_unix_address());
  const Address address = listener.local_address();
  const auto greet = [greeting = std::make_unique<std::string>("hi")](Stream client) -> Task<> {
    co_await client.write(*greeting);
  };
  JoinHandle<> serving = spawn(serve(std::move(listener), std::cref(greet)));
  Stream client = co_await connect(address);
  EXPECT_EQ(co_await read_all(client), "hi");
  serving.cancel();
  EXPECT_THROW(co_await serving, Cancelled);
  EXPECT_EQ(CO_ERROR_OF(connect(address)), std::errc::connection_refused);
}

EVCO_TEST(Server, RunTwiceOrWithInvalidLoopThrows) {
  RunningServer fixture(echo_each_line);
  co_await yield();
  EXPECT_THROW(co_await fixture.server.run(), std::logic_error);
  RunningServer invalid_loop(echo_each_line, {.loops = {2}});
  EXPECT_THROW(co_await invalid_loop.running, std::out_of_range);
  co_await fixture.stop();
}

EVCO_TEST(Server, RunWithEmptyPlacementFunctionThrows) {
  RunningServer fixture(echo_each_line, {.placement = PlacementFunction()});
  EXPECT_THROW(co_await try_with_timeout(1s, fixture.running), std::invalid_argument);
}

/// Runs `body` on virtual time, and returns the messages that reach `RuntimeOptions::on_error`.
std::vector<std::string> collect_runtime_errors(const std::function<Task<>()>& body) {
  std::vector<std::string> messages;
  {
    testing::TestRuntime runtime(
        {.on_error = [&](auto error) { messages.push_back(describe_exception(error)); }});
    runtime.block_on(body());
  }
  return messages;
}

void expect_one_pause_report(const std::function<Task<>()>& body) {
  const std::vector<std::string> messages = collect_runtime_errors(body);
  ASSERT_EQ(messages.size(), 1U);
  EXPECT_TRUE(messages[0].contains("is paused: max_connections")) << messages[0];
}

TEST(ConnectionLimit, AcceptPausesUntilSlotIsFreeAndReportsOnce) {
  expect_one_pause_report([]() -> Task<> {
    RunningServer fixture(echo_each_line, {.max_connections = 2});
    Stream first = co_await fixture.connect_client();
    Stream second = co_await fixture.connect_client();
    Stream third = co_await fixture.connect_client();
    co_await expect_echo(first);
    co_await expect_echo(second);
    co_await third.write("waited\n");
    EXPECT_FALSE(co_await try_with_timeout(50s, third.read_line()));
    EXPECT_EQ(fixture.server.connections(), 2U);
    co_await first.close();
    EXPECT_EQ(co_await third.read_line(), "waited"sv);
    co_await fixture.stop();
  });
}

TEST(ConnectionLimit, SilentConnectionIsEvictedAtTimeout) {
  // The second handler does not use its stream, so only cancellation can end it.
  for (const Handler& handler : {Handler(echo_each_line), Handler(sleep_forever)}) {
    expect_one_pause_report([&handler]() -> Task<> {
      bool is_first = true;
      RunningServer fixture(
          [&](Stream& client) {
            if (std::exchange(is_first, false)) return handler(client);
            return echo_each_line(client);
          },
          {.max_connections = 2});
      Stream silent = co_await fixture.connect_client();
      co_await sleep_for(4s);
      Stream active = co_await fixture.connect_client();
      co_await expect_echo(active);
      Stream waiting = co_await fixture.connect_client();
      const Clock::time_point start = Clock::now();
      co_await expect_echo(waiting);
      EXPECT_EQ(Clock::now() - start, 6s);
      EXPECT_TRUE(co_await try_with_timeout(1s, as_result(read_all(silent))));
      co_await sleep_for(30s);
      co_await expect_echo(active);
      co_await fixture.stop();
    });
  }
}

TEST(ConnectionLimit, ConnectionWithUnreadInputIsNotEvicted) {
  expect_one_pause_report([]() -> Task<> {
    const auto echo_late = [](Stream& client) -> Task<> {
      co_await sleep_for(30s);
      co_await echo_each_line(client);
    };
    RunningServer fixture(echo_late, {.max_connections = 1});
    Stream client = co_await fixture.connect_client();
    co_await expect_echo(client);
    co_await fixture.stop();
  });
}

EVCO_TEST(ConnectionLimit, SilentConnectionBelowLimitStaysOpen) {
  RunningServer fixture(echo_each_line, {.max_connections = 2});
  Stream client = co_await fixture.connect_client();
  co_await sleep_for(1h);
  co_await expect_echo(client);
  co_await fixture.stop();
}

TEST(ConnectionLimit, DrainServesBacklogAsSlotsBecomeFree) {
  expect_one_pause_report([]() -> Task<> {
    RunningServer fixture(echo_each_line, {.max_connections = 1});
    std::vector<Stream> clients(100);
    for (Stream& client : clients) {
      client = co_await fixture.connect_client();
      co_await client.write("hello\n");
    }
    co_await sleep_for(1s);
    EXPECT_LT(co_await fixture.stop(), 1s);
    for (Stream& client : clients) EXPECT_EQ(co_await read_all(client), "hello\n");
  });
}

TEST(ConnectionLimit, DrainWithBlockedBacklogEndsAtTimeout) {
  expect_one_pause_report([]() -> Task<> {
    RunningServer fixture(sleep_forever, {.max_connections = 1});
    std::array<Stream, 3> clients;
    for (Stream& client : clients) client = co_await fixture.connect_client();
    co_await sleep_for(1s);
    EXPECT_EQ(co_await fixture.stop(), 5s);
    EXPECT_EQ(CO_ERROR_OF(fixture.connect_client()), std::errc::connection_refused);
  });
}

EVCO_TEST(Server, StreamOutlivingHandlerIsCountedOnItsLoop) {
  Stream retained;
  const auto retain_stream = [&retained](Stream& client) -> Task<> {
    co_await client.move_to(get_loop(1));
    retained = std::move(client);
  };
  RunningServer fixture(retain_stream, {.loops = {0}});
  const Stream client = co_await fixture.connect_client();
  co_await sleep_for(1s);
  EXPECT_EQ(fixture.server.connections(), 1U);
  EXPECT_EQ(get_loop(0).stats().connections, 0U);
  EXPECT_EQ(get_loop(1).stats().connections, 1U);
  co_await fixture.stop();
  EXPECT_EQ(CO_ERROR_OF(retained.write("x")), Errc::closed);
}

EVCO_TEST(Server, StreamTimeoutClosesConnectionWithoutReport) {
  const auto write_large_payload = [](Stream& client) -> Task<> {
    co_await client.write(get_test_payload(kMiB));
  };
  std::array all = {RunningServer(echo_each_line, {.read_timeout = 10s}),
                    RunningServer(echo_each_line, {.idle_timeout = 10s}),
                    RunningServer(write_large_payload, {.write_timeout = 10s})};
  for (RunningServer& fixture : all) {
    const Stream client = co_await fixture.connect_client();
    co_await sleep_for(9s);
    EXPECT_EQ(fixture.server.connections(), 1U);
    co_await sleep_for(2s);
    EXPECT_EQ(fixture.server.connections(), 0U);
  }
}

// Errors.

EVCO_REAL_TIME_TEST(Server, HandlerExceptionIsReportedWithPeerAndIsolated) {
  const ServerErrorLog error_log;
  RunningServer fixture(echo_each_line, error_log.make_options(), "127.0.0.1:0");
  Stream good = co_await fixture.connect_client();
  Stream bad = co_await fixture.connect_client();
  co_await bad.write("before\nthrow\n");
  co_await expect_bytes(bad, "before\n");
  EXPECT_EQ(CO_ERROR_OF(bad.read_some()), std::errc::connection_reset);
  EXPECT_EQ(co_await error_log.messages.receive(),
            bad.local_address().to_string() + ": requested failure");
  co_await expect_echo(good);
  good = {};
  co_await fixture.stop();
}

TEST(Server, MissingOrThrowingCallbackReportsToRuntime) {
  std::vector<std::string> messages;
  testing::TestRuntime runtime(
      {.on_error = [&](auto error) { messages.push_back(describe_exception(error)); }});
  const auto trigger_error = [](ServerOptions options) -> Task<> {
    RunningServer fixture(echo_each_line, options);
    Stream client = co_await fixture.connect_client();
    co_await client.write("throw\n");
    co_await read_all(client);
    co_await fixture.stop();
  };
  runtime.block_on(trigger_error({}));
  runtime.block_on(
      trigger_error({.on_error = [](auto, auto) { throw std::logic_error("callback"); }}));
  EXPECT_EQ(messages, (std::vector<std::string>{"requested failure", "callback"}));
}

/// A second failure would reach the runtime's `on_error`, which fails the test.
Task<> reset_during_read_and_write(Address address, std::size_t handler_loop_index) {
  bool failed = false;
  const auto both = [&](Stream& client) -> Task<> {
    co_await client.flush();  // The stream stays on loop 0.
    co_await schedule_on(get_loop(handler_loop_index));
    const auto result = co_await as_result(when_all(
        read_all(client), write_and_shutdown(client, get_test_payload(kSocketOverflowSize))));
    EXPECT_TRUE(CO_ERROR_OF(client.write("the stream keeps the error")));
    failed = !result;
    result.value();
  };
  const ServerErrorLog error_log;
  RunningServer fixture(both, error_log.make_options({.loops = {0}}), address);
  Stream client = co_await fixture.connect_client();
  co_await client.read_exact(1);
  client.abort();
  co_await fixture.stop();
  EXPECT_TRUE(failed);
  EXPECT_EQ(error_log.messages.try_receive(), std::nullopt);
}

EVCO_REAL_TIME_TEST(Server, ResetDuringReadAndWriteIsNotReported) {
  co_await reset_during_read_and_write("127.0.0.1:0", 0);
}

EVCO_TEST(Server, ResetDuringCrossLoopReadAndWriteIsNotReported) {
  co_await reset_during_read_and_write(make_unique_unix_address(), 1);
}

EVCO_REAL_TIME_TEST(Server, ClientResetInAnyOperationIsNotReported) {
  const auto read = [](Stream& client) -> Task<> { co_await read_all(client); };
  const auto write = [](Stream& client) -> Task<> {
    for (;;) co_await client.write(get_test_payload(kMiB));
  };
  const auto read_and_write = [](Stream& client) -> Task<> {
    const auto input = co_await as_result(read_all(client));
    EXPECT_TRUE(CO_ERROR_OF(client.write(get_test_payload(kMiB))));
    input.value();
  };
  const auto proxy = [](Stream& client) -> Task<> {
    std::pair<Stream, Stream> upstream = Stream::pair();
    co_await relay(client, upstream.first);
  };
  const std::array<Handler, 4> handlers = {read, write, read_and_write, proxy};
  for (const Handler& handler : handlers) {
    const ServerErrorLog error_log;
    RunningServer fixture(handler, error_log.make_options(), "127.0.0.1:0");
    Stream client = co_await fixture.connect_client();
    co_await async_wait_until([&] { return fixture.server.connections() == 1; });
    client.abort();
    co_await fixture.stop();
    EXPECT_EQ(error_log.messages.try_receive(), std::nullopt);
  }
}

EVCO_REAL_TIME_TEST(Server, ResetWithUnacknowledgedOutputEndsConnection) {
  bool is_flushed = false;
  const auto write_and_read = [&is_flushed](Stream& client) -> Task<> {
    client.set_options({.send_buffer = 128 * kKiB});
    co_await client.write(get_test_payload(32 * kKiB));
    co_await client.flush();
    is_flushed = true;
    co_await read_all(client);
  };
  RunningServer fixture(write_and_read, {.loops = {0}}, "127.0.0.1:0");
  Stream client = co_await connect(fixture.server.local_address(), {.receive_buffer = 1});
  co_await async_wait_until([&] { return is_flushed; });
  client.abort();
  // Less than the write timeout, which would also end the connection.
  EXPECT_TRUE(co_await try_with_timeout(
      20s, async_wait_until([&] { return fixture.server.connections() == 0; })));
  co_await fixture.stop();
}

EVCO_REAL_TIME_TEST(Server, FailedHandlerResetsStreamThatAnotherTaskShares) {
  const auto share_and_fail = [](Stream& client) -> Task<> {
    const auto shared_client = std::make_shared<Stream>(std::move(client));
    spawn([shared_client]() -> Task<> { co_await sleep_for(10ms); });
    co_await shared_client->write("row 1 of 2\n");
    throw std::runtime_error("database failed");
  };
  const ServerErrorLog errors;
  RunningServer fixture(share_and_fail, errors.make_options({.loops = {0}}), "127.0.0.1:0");
  Stream client = co_await connect(fixture.server.local_address());
  EXPECT_EQ(co_await client.read_line(), "row 1 of 2");
  EXPECT_EQ((co_await as_result(client.read_line())).error(), std::errc::connection_reset);
  co_await fixture.stop();
}

EVCO_TEST(Server, ErrorResemblingDisconnectIsReported) {
  const auto read_from_reset_database = [](Stream& /*client*/) -> Task<> {
    std::pair<Stream, Stream> database = Stream::pair();
    database.second.abort();
    co_await database.first.read_some();
  };
  const auto write_after_shutdown = [](Stream& client) -> Task<> {
    co_await client.shutdown_write();
    co_await client.write("late");
  };
  const std::array<std::pair<Handler, std::string>, 3> cases = {
      {{read_from_reset_database, "reset by peer"},
       {write_after_shutdown, "Closed"},
       {echo_each_line, "timed out"}}};
  for (const auto& [handler, cause] : cases) {
    const ServerErrorLog error_log;
    RunningServer fixture(handler, error_log.make_options({.read_timeout = 1s}));
    const Stream client = co_await fixture.connect_client();
    co_await sleep_for(2s);
    EXPECT_TRUE(error_log.messages.try_receive().value_or("").ends_with(cause)) << cause;
    co_await fixture.stop();
  }
}

TEST(Server, UnrelatedErrorAfterSameErrorOnOwnStreamIsReported) {
  const auto time_out_twice = [](Stream client) -> Task<> {
    EXPECT_EQ(CO_ERROR_OF(client.read_some()), std::errc::timed_out);
    std::pair<Stream, Stream> database = Stream::pair();
    database.first.set_read_timeout(1s);
    co_await database.first.read_some();
  };
  const std::vector<std::string> messages = collect_runtime_errors([&]() -> Task<> {
    RunningServer fixture([&](Stream& client) { return time_out_twice(std::move(client)); },
                          {.read_timeout = 1s});
    const Stream client = co_await fixture.connect_client();
    co_await sleep_for(3s);
    co_await fixture.stop();
  });
  ASSERT_EQ(messages.size(), 1U);
  EXPECT_TRUE(messages[0].contains("in-memory")) << messages[0];
}

EVCO_REAL_TIME_TEST(Server, PlacementExceptionResetsOnlyThatConnection) {
  const ServerErrorLog error_log;
  const auto throw_once = [first = true](auto&, auto loops) mutable -> Loop& {
    if (std::exchange(first, false)) throw std::runtime_error("no capacity");
    return *loops.back();
  };
  RunningServer fixture(echo_each_line, error_log.make_options({.placement = throw_once}),
                        "127.0.0.1:0");
  Stream rejected = Stream::from_descriptor(connect_blocking(fixture.server.local_address()));
  const Address rejected_address = rejected.local_address();
  EXPECT_EQ(CO_ERROR_OF(read_all(rejected)), std::errc::connection_reset);
  EXPECT_EQ(co_await error_log.messages.receive(), rejected_address.to_string() + ": no capacity");
  Stream client = co_await fixture.connect_client();
  co_await expect_echo(client);
  EXPECT_EQ(get_loop(1).stats().connections, 1U);
  co_await fixture.stop();
}

// Stopping.

EVCO_SHUFFLED_TEST(Drain, IdleConnectionsEndImmediately) {
  RunningServer fixture(echo_each_line);
  Stream client = co_await fixture.connect_client();
  co_await expect_echo(client);
  co_await sleep_for(1s);
  EXPECT_EQ(co_await fixture.stop(), 0s);
  EXPECT_EQ(co_await read_all(client), "");
}

EVCO_SHUFFLED_TEST(Drain, ListenerClosesAndInFlightRequestsFinish) {
  RunningServer fixture(echo_each_line);
  Stream busy = co_await fixture.connect_client();
  Stream partial = co_await fixture.connect_client();
  co_await busy.write("slow\nbuffered\n");
  co_await partial.write("ha");
  co_await sleep_for(1s);
  fixture.server.drain();
  co_await sleep_for(500ms);
  EXPECT_EQ(CO_ERROR_OF(fixture.connect_client()), std::errc::connection_refused);
  co_await partial.write("lf\n");
  EXPECT_EQ(co_await fixture.stop(), 500ms);
  EXPECT_EQ(co_await read_all(busy), "slow\nbuffered\n");
  EXPECT_EQ(co_await read_all(partial), "half\n");
}

EVCO_TEST(Drain, PipelineInKernelBufferIsAnswered) {
  RunningServer fixture(echo_each_line);
  Stream client = co_await fixture.connect_client();
  co_await client.write("slow\n");
  co_await sleep_for(1s);
  std::string pipeline;
  while (pipeline.size() < 150 * kKiB) pipeline += std::string(999, 'x') + "\n";
  co_await client.write(pipeline);
  co_await client.flush();
  const auto both = co_await when_all(fixture.stop(), read_all(client));
  EXPECT_TRUE(std::get<1>(both) == "slow\n" + pipeline);
}

EVCO_TEST(Drain, BacklogIsServed) {
  Server server(Listener::bind(make_unique_unix_address()), echo_each_line);
  Stream client = Stream::from_descriptor(connect_blocking(server.local_address()));
  server.drain();
  JoinHandle<> running = spawn(server.run());
  co_await sleep_for(50ms);
  co_await expect_echo(client);
  co_await running;
}

EVCO_TEST(Drain, DrainingEventAllowsFinalWrite) {
  RunningServer fixture([](Stream& client) -> Task<> {
    EXPECT_FALSE(client.is_draining());
    co_await client.draining();
    EXPECT_TRUE(client.is_draining());
    co_await client.write("goodbye");
  });
  Stream client = co_await fixture.connect_client();
  EXPECT_FALSE(co_await try_with_timeout(1h, client.read_some()));
  EXPECT_FALSE(co_await try_with_timeout(1h, client.draining()));
  EXPECT_EQ(co_await fixture.stop(), 0s);
  EXPECT_FALSE(client.is_draining());
  EXPECT_EQ(co_await read_all(client), "goodbye");
}

EVCO_SHUFFLED_TEST(Drain, TimeoutCancelsHandlersAndFlushesOutput) {
  RunningServer fixture([](Stream& client) {
    return with_cleanup(sleep_forever(client), client.write("cancelled"));
  });
  Stream client = co_await fixture.connect_client();
  co_await sleep_for(1s);
  EXPECT_EQ(co_await fixture.stop(), 5s);
  EXPECT_EQ(co_await read_all(client), "cancelled");
}

EVCO_TEST(Drain, StalledReaderDoesNotDelayShutdown) {
  RunningServer fixture(
      [](Stream& client) -> Task<> { co_await client.write(get_test_payload(kMiB)); },
      {.drain_timeout = 1s});
  const Stream client = co_await fixture.connect_client();
  co_await sleep_for(1s);
  EXPECT_EQ(co_await fixture.stop(), 1s);
}

EVCO_REAL_TIME_TEST(Abort, AbortDuringDrainResetsConnectionsWithoutReport) {
  RunningServer fixture(sleep_forever, {.drain_timeout = Delay::forever()}, "127.0.0.1:0");
  std::array<Stream, 4> clients;
  for (Stream& client : clients) client = co_await fixture.connect_client();
  co_await async_wait_until([&] { return fixture.server.connections() == clients.size(); });
  fixture.server.drain();
  co_await yield();
  fixture.server.abort();
  co_await fixture.stop();
  for (Stream& client : clients) {
    EXPECT_EQ(CO_ERROR_OF(client.read_some()), std::errc::connection_reset);
  }
}

EVCO_TEST(Abort, AbortAfterDrainTimeoutInterruptsShieldedHandler) {
  RunningServer fixture(
      [](Stream& client) -> Task<> { co_await shield(client.write(get_test_payload(kMiB))); });
  const Stream client = co_await fixture.connect_client();
  fixture.server.drain();
  co_await sleep_for(10s);
  fixture.server.abort();
  EXPECT_EQ(co_await fixture.stop(), 0s);
}

TEST(Server, RuntimeShutdownClosesOpenConnections) {
  Server server(Listener::bind("127.0.0.1:0"), sleep_forever, {.drain_timeout = Delay::forever()});
  std::vector<Descriptor> clients;
  {
    Runtime runtime({.threads = 2});
    runtime.spawn(server.run());
    while (clients.size() < 4) clients.push_back(connect_blocking(server.local_address()));
    runtime.block_on(async_wait_until([&] { return server.connections() == clients.size(); }));
  }
  EXPECT_EQ(server.connections(), 0U);
}

// Placement.

EVCO_TEST(Server, PlacementBalancesBurstAndRefillsEmptierLoop) {
  constexpr std::size_t kBurstSize = 301;
  const auto write_loop_index = [](Stream& client) -> Task<> {
    co_await client.write(std::to_string(Loop::current()->index()));
    co_await read_all(client);
  };
  RunningServer fixture(write_loop_index, {.placement = Placement::kFewestConnections});
  std::vector<Stream> clients;
  while (clients.size() < kBurstSize) {
    clients.push_back(Stream::from_descriptor(connect_blocking(fixture.server.local_address())));
  }
  co_await sleep_for(1s);
  std::size_t closed = 0;
  for (Stream& client : clients) {
    if (co_await client.read_some() == "1"sv) {
      client = {};
      ++closed;
    }
  }
  EXPECT_EQ(closed, kBurstSize / 2);
  co_await sleep_for(1s);
  for (int count = 0; count < 20; ++count) {
    clients.push_back(co_await fixture.connect_client());
    EXPECT_EQ(co_await clients.back().read_some(), "1"sv);
  }
  clients.clear();
  co_await fixture.stop();
}

}  // namespace
}  // namespace evco::test
