#include <evco/evco.h>
#include <evco/net/tls/tls.h>
#include <evco/tests/net/tls/certificates.h>
#include <evco/tests/support/client.h>
#include <evco/tests/support/process.h>
#include <evco/tests/support/wait.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <poll.h>
#include <sys/socket.h>

#include <csignal>
#include <functional>
#include <future>
#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace evco::test {
namespace {

constexpr const char* kProgram = "examples/proxy";

std::string make_numbered_bytes(std::size_t size) {
  std::string bytes;
  for (int number = 0; bytes.size() < size; ++number) bytes += std::to_string(number) + '\0';
  return bytes;
}

std::error_code capture_error(const std::function<void()>& action) {
  try {
    action();
    return {};
  } catch (const std::system_error& error) {
    return error.code();
  }
}

/// The test acts as both the client and the upstream.
class Proxy : public ::testing::Test {
 protected:
  void start_proxy(std::vector<std::string> flags = {}, const std::string& host = "127.0.0.1") {
    flags.insert(flags.end(), {"--threads", "2", "--upstream", get_upstream_address(host)});
    proxy_.emplace(kProgram, flags);
  }

  std::string get_upstream_address(const std::string& host = "127.0.0.1") const {
    return host + ":" + std::to_string(port_);
  }

  template <evco::Awaitable Op>
  auto run_with_timeout(Op op) {
    return runtime_.block_on(evco::with_timeout(kWaitTimeout, std::move(op)));
  }

  std::pair<Client, Stream> connect_through_proxy() {
    Client client(proxy_->port());
    return {std::move(client), run_with_timeout(listener_.accept())};
  }

  void expect_bidirectional_relay(Client& client, Stream& upstream) {
    client.send("ping");
    EXPECT_EQ(run_with_timeout(upstream.read_exact(4)), "ping");
    run_with_timeout(upstream.write("pong"));
    EXPECT_EQ(client.read(4), "pong");
  }

  /// A reset can arrive even before `connect` returns.
  std::error_code capture_connection_error(std::string_view request = {}) {
    return capture_error([&] {
      Client client(proxy_->port());
      client.send(request);
      client.read_to_end();
    });
  }

  /// Stops the proxy and returns its stderr.
  std::string stop_and_read_stderr() {
    EXPECT_EQ(proxy_->stop(), 0);
    return proxy_->read_stderr();
  }

  evco::Runtime runtime_{{.threads = 1}};
  evco::Listener listener_ = evco::Listener::bind("127.0.0.1:0");
  std::uint16_t port_ = listener_.local_address().port();
  std::optional<ServerProcess> proxy_;
};

TEST_F(Proxy, NamedUpstreamCanSendFirst) {
  start_proxy({}, "LocalHost");
  auto [client, upstream] = connect_through_proxy();
  run_with_timeout(upstream.write("hello\n"));
  EXPECT_EQ(client.read_line(), "hello");
  expect_bidirectional_relay(client, upstream);
}

TEST_F(Proxy, ClientHalfCloseIsForwardedAndReplyDelivered) {
  start_proxy();
  const std::size_t descriptors = proxy_->count_open_descriptors();
  auto [client, upstream] = connect_through_proxy();
  client.send("request");
  client.shutdown_write();
  EXPECT_EQ(run_with_timeout(upstream.read_exact(7)), "request");
  EXPECT_EQ(run_with_timeout(upstream.read_some()), std::nullopt);

  const std::string reply = make_numbered_bytes(8 << 20);
  auto received = std::async(std::launch::async, &Client::read_to_end, &client);
  run_with_timeout(upstream.write(reply));
  run_with_timeout(upstream.close());
  EXPECT_TRUE(received.get() == reply);
  EXPECT_TRUE(wait_until([&] { return proxy_->count_open_descriptors() <= descriptors; }));
  EXPECT_EQ(stop_and_read_stderr(), "");
}

TEST_F(Proxy, UpstreamHalfCloseIsForwarded) {
  start_proxy();
  auto [client, upstream] = connect_through_proxy();
  run_with_timeout(upstream.shutdown_write());
  EXPECT_EQ(client.read_to_end(), "");
  client.send("late");
  EXPECT_EQ(run_with_timeout(upstream.read_exact(4)), "late");
}

TEST_F(Proxy, ClientResetIsForwardedAndNotReported) {
  start_proxy();
  auto [client, upstream] = connect_through_proxy();
  expect_bidirectional_relay(client, upstream);
  client.reset();
  EXPECT_EQ(run_with_timeout(evco::as_result(upstream.read_some())).error(),
            std::errc::connection_reset);
  EXPECT_EQ(stop_and_read_stderr(), "");
}

TEST_F(Proxy, UpstreamResetIsForwardedAndReported) {
  start_proxy();
  auto [client, upstream] = connect_through_proxy();
  expect_bidirectional_relay(client, upstream);
  upstream.abort();
  EXPECT_EQ(capture_error([&] { client.read_to_end(); }), std::errc::connection_reset);
  EXPECT_NE(stop_and_read_stderr().find(get_upstream_address()), std::string::npos)
      << proxy_->read_stderr();
}

TEST_F(Proxy, StalledUpstreamAppliesBackpressure) {
  start_proxy();
  auto [client, upstream] = connect_through_proxy();
  constexpr std::size_t kSocketOverflowSize = 128 << 20;
  const std::string chunk(1 << 20, 'a');
  std::size_t sent = 0;
  while (const std::size_t byte_count = client.send_some(chunk, std::chrono::milliseconds(200))) {
    ASSERT_LT(sent += byte_count, kSocketOverflowSize);
  }
  client.shutdown_write();
  std::size_t received = 0;
  while (const auto bytes = run_with_timeout(upstream.read_some())) received += bytes->size();
  EXPECT_EQ(received, sent);
}

TEST_F(Proxy, UnreachableUpstreamResetsOnlyNewConnection) {
  start_proxy();
  auto [earlier, upstream] = connect_through_proxy();
  // The socket stops listening, and the open connection keeps the port from being reused.
  runtime_.block_on([&] { listener_.close(); });  // Synchronous only on its owner loop.
  EXPECT_EQ(capture_connection_error(), std::errc::connection_reset);
  expect_bidirectional_relay(earlier, upstream);
  const std::string report = "connect to " + get_upstream_address() + ": Connection refused";
  EXPECT_TRUE(wait_until([&] { return proxy_->read_stderr().find(report) != std::string::npos; }))
      << proxy_->read_stderr();

  listener_ = evco::Listener::bind(get_upstream_address());
  auto [later, later_upstream] = connect_through_proxy();
  expect_bidirectional_relay(later, later_upstream);
}

TEST_F(Proxy, UnresponsiveUpstreamTimesOut) {
  // Linux ignores new connections while the listener's queue is full.
  ASSERT_EQ(listen(listener_.native_handle(), 0), 0);
  const Client queued(port_);
  pollfd in_queue{.fd = listener_.native_handle(), .events = POLLIN};
  ASSERT_EQ(poll(&in_queue, 1, kWaitTimeout.count()), 1);
  start_proxy({"--connect-timeout", "50ms"});
  EXPECT_EQ(capture_connection_error(), std::errc::connection_reset);
  EXPECT_NE(stop_and_read_stderr().find("connect to " + get_upstream_address() +
                                        ": Connection timed out"),
            std::string::npos)
      << proxy_->read_stderr();
}

TEST_F(Proxy, DescriptorLimitQueuesNewClients) {
  Process proxy({"sh", "-c", "ulimit -n 64 && exec \"$@\"", "sh", kProgram, "--port", "0",
                 "--threads", "1", "--upstream", get_upstream_address()});
  const std::uint16_t port = proxy.wait_for_port();
  // All connections are pending when the proxy resumes.
  proxy.signal(SIGSTOP);
  std::vector<Client> clients;
  while (clients.size() < 64) clients.emplace_back(port);
  for (Client& client : clients) client.shutdown_write();
  proxy.signal(SIGCONT);
  for (std::size_t count = 0; count < clients.size(); ++count) {
    Stream upstream = run_with_timeout(listener_.accept());
    run_with_timeout(upstream.write("served"));
    run_with_timeout(upstream.close());
  }
  for (Client& client : clients) EXPECT_EQ(client.read_to_end(), "served");
  EXPECT_EQ(proxy.stop(), 0);
  // The only report is the connection limit's: no connection fails for lack of a descriptor.
  EXPECT_THAT(proxy.read_stderr(), ::testing::MatchesRegex("([^\n]*max_connections[^\n]*\n)+"));
}

TEST_F(Proxy, DrainLetsOpenConnectionFinish) {
  start_proxy();
  auto [client, upstream] = connect_through_proxy();
  proxy_->signal(SIGTERM);
  const evco::Address address("127.0.0.1", proxy_->port());
  // The port is free once the drain has begun.
  ASSERT_TRUE(wait_until([&] { return !capture_error([&] { evco::Listener::bind(address); }); }));
  expect_bidirectional_relay(client, upstream);
  client.close();
  run_with_timeout(upstream.close());
  EXPECT_EQ(proxy_->wait(), 0);
  EXPECT_EQ(proxy_->read_stderr(), "");
}

TEST_F(Proxy, TlsIsTerminatedAndFailedHandshakeNotForwarded) {
  const Authority authority;
  const auto [certificate, key] = authority.issue();
  start_proxy({"--cert", certificate, "--key", key});
  EXPECT_NE(capture_connection_error("GET / HTTP/1.1\r\n\r\n"), std::errc::timed_out);
  EXPECT_FALSE(listener_.try_accept());

  const auto context = evco::tls::Context::client({.ca_file = authority.certificate_file()});
  Stream client = run_with_timeout(evco::connect(evco::Address("127.0.0.1", proxy_->port())));
  client = run_with_timeout(evco::tls::connect(std::move(client), context, "localhost"));
  Stream upstream = run_with_timeout(listener_.accept());
  run_with_timeout(client.write("ping"));
  run_with_timeout(client.shutdown_write());
  EXPECT_EQ(run_with_timeout(upstream.read_exact(4)), "ping");
  EXPECT_EQ(run_with_timeout(upstream.read_some()), std::nullopt);
  run_with_timeout(upstream.write("pong"));
  run_with_timeout(upstream.close());
  EXPECT_EQ(run_with_timeout(client.read_exact(4)), "pong");
  EXPECT_EQ(run_with_timeout(client.read_some()), std::nullopt);
}

TEST_F(Proxy, InvalidFlagFailsStartup) {
  const std::string own_port = std::to_string(find_unused_port());
  const std::vector<std::pair<std::vector<std::string>, std::string>> cases{
      {{}, "--upstream"},
      {{"--upstream", "localhost"}, "--upstream"},
      {{"--upstream", "localhost:0"}, "--upstream"},
      {{"--upstream", "localhost:http"}, "--upstream"},
      {{"--upstream", "127.0.0.256:80"}, "127.0.0.256"},
      {{"--upstream", "127.1:80"}, "127.1"},
      {{"--upstream", "user@localhost:80"}, "user@localhost"},
      {{"--upstream", "http://localhost:80/"}, "URL"},
      {{"--port", own_port, "--upstream", "localhost:" + own_port}, "own address"},
      {{"--upstream", get_upstream_address(), "--connect-timeout", "5x"}, "--connect-timeout"},
      {{"--upstream", get_upstream_address(), "--key", "key.pem"}, "--cert"},
  };
  for (auto [command, expected_text] : cases) {
    command.insert(command.begin(), {kProgram, "--port", "0"});
    Process proxy(command);
    EXPECT_EQ(proxy.wait(), 2);
    EXPECT_EQ(proxy.read_stdout(), "");
    EXPECT_NE(proxy.read_stderr().find(expected_text), std::string::npos) << proxy.read_stderr();
  }
}

}  // namespace
}  // namespace evco::test
