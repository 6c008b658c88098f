#include <evco/net/http/websocket/detail/handshake.h>
#include <evco/tests/net/http/websocket/support.h>
#include <evco/tests/net/tls/certificates.h>

#include <chrono>
#include <format>
#include <stdexcept>
#include <string>

namespace evco::http {
namespace {

using namespace std::chrono_literals;

/// Returns the response to a valid handshake in which `fields` are replaced or added.
Response respond_to_handshake(const Headers& fields, const WebSocketOptions& options = {},
                              Method method = Method::kGet) {
  Request request(method, "/",
                  {{"Host", "example.test"},
                   {"Upgrade", "websocket"},
                   {"Sec-WebSocket-Key", "dGhlIHNhbXBsZSBub25jZQ=="},
                   {"Sec-WebSocket-Version", "13"}});
  for (const auto& [name, value] : fields) request.headers.set(name, value);
  return upgrade_websocket(request, test::echo_messages, options);
}

/// Answers a client with `response`, in which "KEY" stands for the right Sec-WebSocket-Accept.
Task<Result<WebSocket>> connect_to_mock(std::string response) {
  auto streams = Stream::pair();
  JoinHandle<WebSocket> client =
      spawn(connect_websocket(std::move(streams.first), "ws://test/path?secret"));
  const auto request = co_await streams.second.read_until("\r\n\r\n");
  if (const std::size_t index = response.find("KEY"); index != std::string::npos) {
    const BufferSlice key = request->substr(request->find("-Key: ") + 6, 24);
    response.replace(index, 3, detail::compute_websocket_accept(key));
  }
  co_await streams.second.write(response);
  co_return co_await as_result(client);
}

TEST(WebSocketUpgrade, SampleKeyOfRfc6455IsAccepted) {
  const Response response = respond_to_handshake({});
  EXPECT_EQ(response.status, 101);
  EXPECT_EQ(response.headers.get("Sec-WebSocket-Accept"), "s3pPLMBiTxaQ9kYGzzhZRbK+xOo=");
}

TEST(WebSocketUpgrade, InvalidHandshakeIsRefused) {
  EXPECT_EQ(respond_to_handshake({}, {}, Method::kPost).status, 405);
  EXPECT_EQ(respond_to_handshake({{"Upgrade", "h2c"}}).status, 426);
  EXPECT_EQ(respond_to_handshake({{"Sec-WebSocket-Key", "c2hvcnQ="}}).status, 400);
  const Response response = respond_to_handshake({{"Sec-WebSocket-Version", "8"}});
  EXPECT_EQ(response.status, 426);
  EXPECT_EQ(response.headers.get("Sec-WebSocket-Version"), "13");
}

TEST(WebSocketUpgrade, CrossOriginIsRefusedUnlessAllowed) {
  for (const char* origin : {"http://example.test", "https://EXAMPLE.test:443"})
    EXPECT_EQ(respond_to_handshake({{"Origin", origin}}).status, 101) << origin;
  for (const char* origin :
       {"https://other.test", "http://example.test:81", "null", "http://example.test.other.test"}) {
    const Headers fields = {{"Origin", origin}};
    EXPECT_EQ(respond_to_handshake(fields).status, 403) << origin;
    EXPECT_EQ(respond_to_handshake(fields, {.allowed_origins = {"https://a.test"}}).status, 403);
    EXPECT_EQ(respond_to_handshake(fields, {.allowed_origins = {origin}}).status, 101);
    EXPECT_EQ(respond_to_handshake(fields, {.allowed_origins = {"*"}}).status, 101);
  }
}

TEST(WebSocketUpgrade, InvalidOptionThrows) {
  EXPECT_THROW(respond_to_handshake({}, {.allowed_origins = {"a.test"}}), std::invalid_argument);
  EXPECT_THROW(respond_to_handshake({}, {.protocols = {"a, b"}}), std::invalid_argument);
  EXPECT_THROW(respond_to_handshake({}, {.ping_interval = 0s}), std::invalid_argument);
}

TEST(WebSocketUpgrade, FirstValidDeflateOfferIsAcceptedIfEnabled) {
  const auto negotiate = [](std::string_view offers, bool is_enabled = true) {
    return respond_to_handshake({{"Sec-WebSocket-Extensions", offers}},
                                {.permessage_deflate = is_enabled})
        .headers.get("Sec-WebSocket-Extensions");
  };
  EXPECT_FALSE(negotiate("permessage-deflate", false));
  EXPECT_FALSE(negotiate("permessage-deflate; server_max_window_bits"));
  EXPECT_FALSE(negotiate("permessage-deflate; client_max_window_bits=16"));
  EXPECT_FALSE(negotiate("permessage-deflate; client_max_window_bits; client_max_window_bits"));
  EXPECT_EQ(
      negotiate("other, permessage-deflate; x, permessage-deflate;server_max_window_bits=\"10\""),
      "permessage-deflate; server_no_context_takeover; server_max_window_bits=10");
}

EVCO_TEST(WebSocketConnect, InvalidResponseThrowsWithoutQuery) {
  const std::string prefix =
      "HTTP/1.1 101 OK\r\nUpgrade: websocket\r\nConnection: upgrade\r\nSec-WebSocket-Accept: ";
  EXPECT_TRUE(co_await connect_to_mock("HTTP/1.1 103 Hints\r\n\r\n" + prefix + "KEY\r\n\r\n"));
  const std::vector<std::pair<std::string, int>> cases = {
      {prefix + "wrong\r\n\r\n", 101},
      {prefix + "KEY\r\nSec-WebSocket-Protocol: other\r\n\r\n", 101},
      {prefix + "KEY\r\nSec-WebSocket-Extensions: permessage-deflate\r\n\r\n", 101},
      {"HTTP/1.1 101 OK\r\nSec-WebSocket-Accept: KEY\r\n\r\n", 101},
      {"HTTP/1.1 401 Unauthorized\r\n\r\n", 401},
      {"malformed\r\n\r\n", 0},
  };
  for (const auto& [response, expected_status] : cases) {
    const Result<WebSocket> result = co_await connect_to_mock(response);
    try {
      result.value();
      ADD_FAILURE() << response;
    } catch (const WebSocketHandshakeError& error) {
      EXPECT_EQ(error.get_status(), expected_status);
      EXPECT_TRUE(result.message().contains("ws://test/path: ")) << error.what();
    }
  }
  EXPECT_EQ((co_await connect_to_mock("")).error(), std::errc::timed_out);
}

EVCO_REAL_TIME_TEST(WebSocketConnect, TlsIsVerifiedAndProtocolAndHeadersArrive) {
  const test::Authority authority;
  const test::CertificateFiles files = authority.issue();
  const auto handler = [](Request& request) {
    const auto send_token = [&request](WebSocket& socket) {
      return socket.send_text(*request.get_header("Authorization"));
    };
    return upgrade_websocket(request, send_token, {.protocols = {"v3", "v2", "v1"}});
  };
  ServerOptions server_options;
  server_options.tls = tls::Context::server(
      {.certificate_file = files.certificate_file, .key_file = files.key_file});
  server_options.on_error = [](const std::exception_ptr& /*error*/, const Address& /*peer*/) {};
  Server server = create_server(Listener::bind("127.0.0.1:0"), handler, server_options);
  JoinHandle<> running = spawn(server.run());
  const std::string url = std::format("wss://{}/", server.local_address());
  WebSocketClientOptions options{.headers = {{"Authorization", "token"}},
                                 .websocket = {.protocols = {"v1", "v2"}}};
  const Result<WebSocket> untrusted = co_await as_result(connect_websocket(url, options));
  EXPECT_TRUE(!untrusted && untrusted.message().contains("certificate"));

  options.tls = tls::Context::client({.ca_file = authority.certificate_file()});
  WebSocket client = co_await connect_websocket(url, options);
  EXPECT_EQ(client.get_protocol(), "v2");
  EXPECT_EQ((co_await client.receive())->data, "token");
  co_await client.close();

  options.headers.set("Origin", std::format("http://{}", server.local_address()));
  const Result<WebSocket> downgraded = co_await as_result(connect_websocket(url, options));
  EXPECT_TRUE(!downgraded && downgraded.message().contains("(403)"));
  server.drain();
  co_await running;
}

}  // namespace
}  // namespace evco::http
