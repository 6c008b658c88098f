// The server against the WebSocket client of Node.js.

#include <evco/tests/net/http/websocket/support.h>

#include <chrono>
#include <format>
#include <string>
#include <vector>

namespace evco::http {
namespace {

constexpr const char* kNodeClient = R"js(
const socket = new WebSocket(process.argv[1], ["chat"]);
socket.binaryType = "arraybuffer";
const messages = ["", "\u20ac \u{1f600}", "text ".repeat(50000),
                  Uint8Array.from({length: 70000}, (_, index) => index * index % 251)];
let index = 0;
socket.onopen = () => {
  console.log(socket.protocol, socket.extensions.includes("permessage-deflate"));
  for (const message of messages) socket.send(message);
};
socket.onmessage = ({data}) => {
  const expected = messages[index++];
  console.log(typeof expected === "string" ? data === expected : Buffer.from(data).equals(expected));
  if (index === messages.length) socket.close(4001, "done");
};
socket.onclose = (event) => console.log(event.code, event.reason, event.wasClean);
)js";

EVCO_REAL_TIME_TEST(WebSocketInterop, NodeClientGetsEchoesAndCleanClose) {
  for (const bool is_compressed : {false, true}) {
    const WebSocketOptions options{.protocols = {"chat"}, .permessage_deflate = is_compressed};
    Server server = create_server(Listener::bind("127.0.0.1:0"),
                                  test::create_upgrader(test::echo_messages, options));
    JoinHandle<> running = spawn(server.run());
    const std::vector<std::string> command = {"node", "--no-warnings", "--eval", kNodeClient,
                                              std::format("ws://{}/", server.local_address())};
    const auto result = co_await with_timeout(std::chrono::seconds(60), run_process(command));
    EXPECT_EQ(result.standard_output,
              std::format("chat {}\ntrue\ntrue\ntrue\ntrue\n4001 done true\n", is_compressed))
        << result.standard_error;
    server.drain();
    co_await running;
  }
}

}  // namespace
}  // namespace evco::http
