#include <evco/tests/support/client.h>
#include <evco/tests/support/process.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <string>

namespace evco::test {
namespace {

using ::testing::EndsWith;
using ::testing::HasSubstr;
using ::testing::StartsWith;

constexpr const char* kHttpServer = "examples/http_server";

std::string fetch_response(const ServerProcess& server, const std::string& method_and_target,
                           const std::string& body = {}) {
  Client client(server.port());
  client.send(method_and_target + " HTTP/1.1\r\nHost: h\r\nConnection: close\r\nContent-Length: " +
              std::to_string(body.size()) + "\r\n\r\n" + body);
  return client.read_to_end();
}

TEST(HttpServerExample, RoutesReturnTheirContent) {
  ServerProcess server(kHttpServer);
  EXPECT_THAT(fetch_response(server, "GET /"), EndsWith("\r\n\r\nHello, World!"));
  EXPECT_THAT(fetch_response(server, "GET /hello/A%20%2Fb"), EndsWith("\r\n\r\nHello, A /b!"));
  EXPECT_THAT(fetch_response(server, "POST /echo", "a\r\nb"), EndsWith("\r\n\r\na\r\nb"));
  EXPECT_THAT(fetch_response(server, "POST /sum", R"({"numbers": [1, 2.5]})"),
              EndsWith(R"({"sum":3.5})"));
  EXPECT_THAT(fetch_response(server, "GET /static/BUILD"), StartsWith("HTTP/1.1 404"));
  EXPECT_EQ(server.stop(), 0);
}

TEST(HttpServerExample, WebSocketEchoesMessage) {
  const ServerProcess server(kHttpServer);
  Client client(server.port());
  client.send(
      "GET /ws HTTP/1.1\r\nHost: h\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n"
      "Sec-WebSocket-Version: 13\r\nSec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==\r\n\r\n");
  EXPECT_THAT(client.read_line().value(), StartsWith("HTTP/1.1 101"));
  while (client.read_line().value() != "\r") {
  }
  // A text frame with an all-zero mask.
  client.send(std::string("\x81\x83\0\0\0\0hi\n", 9));
  EXPECT_EQ(client.read_line(), "\x81\x03hi");
}

TEST(HttpServerExample, InvalidJsonGets400) {
  ServerProcess server(kHttpServer);
  for (const char* body : {"", "{", "[]", R"({"numbers": 1})", R"({"numbers": ["1"]})"})
    EXPECT_THAT(fetch_response(server, "POST /sum", body), StartsWith("HTTP/1.1 400")) << body;
  EXPECT_THAT(fetch_response(server, "POST /sum", R"({"numbers": [1e308, 1e308]})"),
              StartsWith("HTTP/1.1 422"));
  EXPECT_EQ(server.stop(), 0);
  EXPECT_EQ(server.read_stderr(), "");
}

TEST(HttpServerExample, SignalEndsAnEventStreamCleanly) {
  ServerProcess server(kHttpServer);
  Client client(server.port());
  client.send("GET /events HTTP/1.1\r\nHost: h\r\n\r\n");
  while (client.read_line().value() != "data: 0") {
  }
  EXPECT_EQ(server.stop(), 0);
  EXPECT_THAT(client.read_to_end(), EndsWith("\r\n0\r\n\r\n"));
}

TEST(HttpServerExample, MissingRootFailsTheStartup) {
  Process process({kHttpServer, "--port", "0", "--root", "missing-directory"});
  EXPECT_EQ(process.wait(), 1);
  EXPECT_THAT(process.read_stderr(), HasSubstr("No such file or directory"));
}

}  // namespace
}  // namespace evco::test
