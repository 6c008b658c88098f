#include <evco/tests/net/http/websocket/support.h>

#include <chrono>
#include <format>
#include <stdexcept>
#include <string>
#include <vector>

namespace evco::http {
namespace {

using namespace std::chrono_literals;
using namespace std::string_view_literals;
using test::create_client_frame;
using test::create_upgrader;
using test::echo_messages;
using test::expect_bytes;
using test::kKiB;
using test::kMiB;

/// Returns a client's stream after the handshake.
Task<Stream> open_raw_client(Handler handler, ServerOptions options = {}) {
  Stream stream = test::connect_in_memory(handler, std::move(options));
  co_await stream.write(test::create_handshake());
  CO_ASSERT_EQ((co_await test::read_response(stream)).status, 101);
  co_return stream;
}

/// Returns a handler that moves its socket to `destination`.
Handler create_socket_exporter(WebSocket& destination) {
  return create_upgrader([&destination](WebSocket socket) -> Task<> {
    destination = std::move(socket);
    co_return;
  });
}

Task<Stream> open_raw_client(WebSocket& server) {
  Stream stream = co_await open_raw_client(create_socket_exporter(server));
  co_await sleep_for(1ms);
  co_return stream;
}

Task<WebSocket> open_client(Handler handler, WebSocketOptions options = {}) {
  return connect_websocket(test::connect_in_memory(handler), "ws://test/",
                           {.websocket = std::move(options)});
}

Task<std::string> receive_data(WebSocket& socket) {
  const auto message = co_await socket.receive();
  co_return message ? std::string(message->data) : "(closed)";
}

EVCO_SHUFFLED_TEST(WebSocket, EchoPreservesTypeAndBytes) {
  for (const bool is_compressed : {false, true}) {
    const WebSocketOptions options{.permessage_deflate = is_compressed};
    WebSocket client = co_await open_client(create_upgrader(echo_messages, options), options);
    for (const std::size_t size : {std::size_t{0}, kKiB, 300 * kKiB}) {
      co_await client.send_text(std::string(size, 'x'));
      const auto text = co_await client.receive();
      EXPECT_TRUE(text->is_text && text->data == std::string(size, 'x'));
      co_await client.send_binary(test::get_test_payload(size));
      const auto binary = co_await client.receive();
      EXPECT_TRUE(!binary->is_text && binary->data == test::get_test_payload(size));
    }
    co_await client.close(4000, "done");
    EXPECT_EQ(client.get_close_status()->code, 4000);
    EXPECT_EQ(client.get_close_status()->reason, "done");
    EXPECT_EQ(co_await receive_data(client), "(closed)");
    EXPECT_EQ(CO_ERROR_OF(client.send_text("late")), Errc::closed);
    EXPECT_FALSE(client.try_send("late"));
  }
}

EVCO_TEST(WebSocket, FramesInHandshakeSegmentAreAnsweredBeforeClose) {
  Stream client = test::connect_in_memory(create_upgrader(echo_messages));
  co_await client.write(test::create_handshake(), create_client_frame(0x01, "a"),
                        create_client_frame(0x89, "p"), create_client_frame(0x80, "b"),
                        create_client_frame(0x81, "c"), create_client_frame(0x88, "\x03\xe9"));
  EXPECT_EQ((co_await test::read_response(client)).status, 101);
  EXPECT_EQ(co_await test::read_all(client), "\x8a\1p\x81\2ab\x81\1c\x88\2\x03\xe9");
}

EVCO_TEST(WebSocket, PingAndCloseAreAnsweredWithoutReceive) {
  WebSocket server;
  Stream client = co_await open_raw_client(server);
  co_await client.write(create_client_frame(0x89, "p"), create_client_frame(0x88, ""));
  EXPECT_EQ(co_await test::read_all(client), "\x8a\1p\x88\0"sv);
  co_await server.wait_closed();
  EXPECT_EQ(server.get_close_status()->code, kNoStatus);
}

EVCO_TEST(WebSocket, QuietConnectionOutlivesHttpTimeouts) {
  const WebSocketOptions no_pings{.ping_interval = Delay::forever()};
  for (const WebSocketOptions& options : {WebSocketOptions(), no_pings}) {
    WebSocket client = co_await open_client(create_upgrader(echo_messages, options), no_pings);
    co_await sleep_for(1h);
    co_await client.send_text("still open");
    EXPECT_EQ(co_await receive_data(client), "still open");
  }
}

EVCO_TEST(WebSocket, UnansweredPingTimesOut) {
  WebSocket server;
  const Clock::time_point start = Clock::now();
  Stream client = co_await open_raw_client(server);
  co_await expect_bytes(client, "\x89\0"sv);
  EXPECT_EQ(Clock::now() - start, 30s);
  EXPECT_EQ(CO_ERROR_OF(server.receive()), std::errc::timed_out);
  EXPECT_EQ(Clock::now() - start, 60s);
  EXPECT_EQ(server.get_close_status()->code, kAbnormalClosure);
  EXPECT_TRUE(co_await test::read_until_error(client));
}

EVCO_TEST(WebSocket, UnansweredPingTimesOutWhileWritesAreBlocked) {
  std::error_code error;
  const Stream client = co_await open_raw_client(create_upgrader(
      [&error](WebSocket& socket) -> Task<> {
        error = CO_ERROR_OF(socket.send_binary(test::get_test_payload(kMiB)));
      },
      {.ping_interval = 5s, .pong_timeout = 5s, .write_timeout = Delay::forever()}));
  co_await sleep_for(12s);
  EXPECT_EQ(error, std::errc::timed_out);
}

EVCO_TEST(WebSocket, SlowDownloadThatDelaysPingIsNotTimedOut) {
  WebSocket server;
  Stream client = co_await open_raw_client(server);
  JoinHandle<> sender = spawn(server.send_binary(test::get_test_payload(kMiB)));
  co_await client.read_exact(10);
  for (std::size_t offset = 0; offset < kMiB; offset += 64 * kKiB) {
    co_await sleep_for(8s);
    co_await expect_bytes(client, test::get_test_payload(64 * kKiB, offset));
  }
  co_await sender;
  co_await expect_bytes(client, "\x89\0"sv);
}

EVCO_TEST(WebSocket, SlowReceiverGetsBackPressureAndEveryMessage) {
  WebSocket server;
  WebSocket client = co_await open_client(create_socket_exporter(server));
  const std::string padding(kKiB, ' ');
  int sent_count = 0;
  while (sent_count < 1000 && client.try_send(std::to_string(sent_count) + padding)) {
    ++sent_count;
    co_await sleep_for(1ms);
  }
  EXPECT_LT(sent_count, 1000);
  for (int index = 0; index < sent_count; ++index)
    CO_ASSERT_EQ(co_await receive_data(server), std::to_string(index) + padding);
}

EVCO_TEST(WebSocket, FullQueueDoesNotTimeOutPeerThatAnswersPings) {
  WebSocket server;
  WebSocket client = co_await open_client(create_socket_exporter(server));
  co_await client.send_binary(test::get_test_payload(64 * kKiB));
  co_await client.send_text("next");
  co_await sleep_for(10min);
  EXPECT_EQ((co_await receive_data(server)).size(), 64 * kKiB);
  EXPECT_EQ(co_await receive_data(server), "next");
  EXPECT_FALSE(server.get_close_status());
  EXPECT_FALSE(client.get_close_status());
}

EVCO_TEST(WebSocket, CancelledOrUndeliveredReceiveLosesNoMessage) {
  WebSocket server;
  Stream client = co_await open_raw_client(server);
  for (const char byte : create_client_frame(0x01, "ab") + create_client_frame(0x80, "c")) {
    EXPECT_FALSE(co_await try_with_timeout(1ms, server.receive()));
    co_await client.write(std::string_view(&byte, 1));
  }
  co_await client.write(create_client_frame(0x81, "d"));
  const auto fail_later = []() -> Task<> {
    co_await sleep_for(1ms);
    throw std::runtime_error("failure");
  };
  EXPECT_FALSE(co_await as_result(when_all(server.receive(), fail_later())));
  const auto selected = co_await select(server.receive(), sleep_for(1s));
  EXPECT_EQ(std::get<0>(selected)->data, "abc");
  EXPECT_EQ(co_await receive_data(server), "d");
}

EVCO_REAL_TIME_TEST(WebSocket, ConcurrentSendersOnTwoLoopsDoNotInterleave) {
  const WebSocketOptions options{.permessage_deflate = true};
  WebSocket client = co_await open_client(create_upgrader(echo_messages, options), options);
  constexpr int kMessageCount = 20;
  const auto send_messages = [&client](std::size_t offset) -> Task<> {
    for (int index = 0; index < kMessageCount; ++index)
      co_await client.send_binary(test::get_test_payload(70 * kKiB, offset));
  };
  JoinHandle<> first = spawn(send_messages(0));
  JoinHandle<> second = test::get_loop(1).spawn(send_messages(1));
  int first_count = 0;
  for (int index = 0; index < 2 * kMessageCount; ++index) {
    const std::string data = co_await receive_data(client);
    const bool is_first = data == test::get_test_payload(70 * kKiB);
    EXPECT_TRUE(is_first || data == test::get_test_payload(70 * kKiB, 1));
    first_count += is_first ? 1 : 0;
  }
  EXPECT_EQ(first_count, kMessageCount);
  co_await first;
  co_await second;
  co_await client.close();
}

EVCO_TEST(WebSocket, MessagePastDefaultLimitClosesWith1009AtItsHeader) {
  test::ErrorLog log;
  Stream client = co_await open_raw_client(create_upgrader(echo_messages), log.create_options());
  co_await client.write("\x82\xff\0\0\0\0\1\0\0\1key!"sv);
  EXPECT_EQ((co_await test::read_all(client)).substr(2, 2), "\x03\xf1");
  EXPECT_TRUE(log.messages.empty());
}

EVCO_TEST(WebSocket, CompressionBitWithoutNegotiationIsProtocolError) {
  WebSocket server;
  Stream client = co_await open_raw_client(server);
  co_await client.write(create_client_frame(0x81, "a"), create_client_frame(0xc1, "\0"sv));
  EXPECT_EQ(co_await receive_data(server), "a");
  EXPECT_EQ(CO_ERROR_OF(server.receive()), std::errc::protocol_error);
  EXPECT_EQ((co_await test::read_all(client)).substr(2, 2), "\x03\xea");
}

EVCO_TEST(WebSocket, EndWithoutCloseFrameIsError) {
  WebSocket server;
  Stream client = co_await open_raw_client(server);
  co_await client.close();
  EXPECT_EQ(CO_ERROR_OF(server.receive()), Errc::unexpected_eof);
  EXPECT_EQ(server.get_close_status()->code, kAbnormalClosure);
}

EVCO_TEST(WebSocket, UnansweredCloseTimesOutAfterSendInProgress) {
  WebSocket server;
  Stream client = co_await open_raw_client(server);
  JoinHandle<> sender = spawn(server.send_binary(test::get_test_payload(kMiB)));
  co_await sleep_for(1ms);
  const Clock::time_point start = Clock::now();
  JoinHandle<> closer = spawn(server.close());
  const std::string output = co_await test::read_all(client);
  EXPECT_EQ(output.substr(10 + kMiB), "\x88\2\x03\xe8");
  EXPECT_EQ(Clock::now() - start, 5s);
  co_await sender;
  EXPECT_EQ(CO_ERROR_OF(closer), std::errc::timed_out);
}

EVCO_TEST(WebSocket, CloseWithFullQueueCompletesAndReportsDiscardedMessages) {
  WebSocket server;
  WebSocket client = co_await open_client(create_socket_exporter(server));
  co_await client.send_binary(test::get_test_payload(64 * kKiB));
  co_await client.send_text("discarded");
  co_await sleep_for(1ms);
  co_await server.close();
  EXPECT_EQ((co_await receive_data(server)).size(), 64 * kKiB);
  EXPECT_EQ(CO_ERROR_OF(server.receive()), Errc::closed);
}

EVCO_TEST(WebSocket, DestructorClosesWith1000AndAbortResets) {
  WebSocket server;
  co_await open_client(create_socket_exporter(server));
  co_await sleep_for(1ms);
  EXPECT_EQ(co_await receive_data(server), "(closed)");
  EXPECT_EQ(server.get_close_status()->code, kNormalClosure);

  WebSocket client = co_await open_client(create_upgrader(echo_messages));
  client.abort();
  co_await client.wait_closed();
  EXPECT_EQ(CO_ERROR_OF(client.receive()), Errc::closed);
}

EVCO_TEST(WebSocket, HandlerExceptionClosesWith1011AndPropagates) {
  auto streams = Stream::pair();
  JoinHandle<> server = spawn(
      serve_connection(std::move(streams.second), create_upgrader([](WebSocket& socket) -> Task<> {
                         co_await socket.send_text("first");
                         throw std::runtime_error("handler failure");
                       })));
  WebSocket client = co_await connect_websocket(std::move(streams.first), "ws://test");
  EXPECT_EQ(co_await receive_data(client), "first");
  EXPECT_EQ(co_await receive_data(client), "(closed)");
  EXPECT_EQ(client.get_close_status()->code, kInternalError);
  EXPECT_EQ((co_await as_result(server)).message(), "handler failure");
}

EVCO_TEST(WebSocket, InvalidArgumentThrowsAndLeavesSocketUsable) {
  WebSocket client = co_await open_client(create_upgrader(echo_messages));
  EXPECT_THROW(static_cast<void>(client.try_send("\xff")), std::invalid_argument);
  EXPECT_THROW(static_cast<void>(client.close(kAbnormalClosure)), std::invalid_argument);
  EXPECT_THROW(static_cast<void>(client.close(1000, std::string(124, 'x'))), std::invalid_argument);
  EXPECT_THROW(static_cast<void>(WebSocket().receive()), std::logic_error);
  EXPECT_FALSE(co_await as_result(client.send_text("\xff")));
  EXPECT_TRUE(client.try_send("valid"));
  EXPECT_EQ(co_await receive_data(client), "valid");
}

EVCO_TEST(WebSocket, CancelledConnectionSendsCloseFrameAndCancelsHandler) {
  auto streams = Stream::pair();
  JoinHandle<> server =
      spawn(serve_connection(std::move(streams.second), create_upgrader(echo_messages)));
  WebSocket client = co_await connect_websocket(std::move(streams.first), "ws://test");
  co_await sleep_for(1ms);
  server.cancel();
  EXPECT_EQ(co_await receive_data(client), "(closed)");
  EXPECT_EQ(client.get_close_status()->code, kGoingAway);
  co_await sleep_for(1ms);
  EXPECT_TRUE(server.done());
}

EVCO_REAL_TIME_TEST(WebSocket, DrainClosesWith1001) {
  Server server = create_server(Listener::bind("127.0.0.1:0"), create_upgrader(echo_messages));
  JoinHandle<> running = spawn(server.run());
  WebSocket client = co_await connect_websocket(std::format("ws://{}/", server.local_address()));
  server.drain();
  EXPECT_EQ(co_await receive_data(client), "(closed)");
  EXPECT_EQ(client.get_close_status()->code, kGoingAway);
  co_await running;
}

}  // namespace
}  // namespace evco::http
