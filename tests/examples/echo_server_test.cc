// echo_server as a process, and the behavior that all examples share.

#include <evco/evco.h>
#include <evco/net/tls/tls.h>
#include <evco/tests/net/tls/certificates.h>
#include <evco/tests/support/client.h>
#include <evco/tests/support/metrics.h>
#include <evco/tests/support/process.h>
#include <evco/tests/support/test_data.h>
#include <evco/tests/support/wait.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <chrono>
#include <csignal>
#include <fstream>
#include <future>
#include <string>
#include <vector>

namespace evco::test {
namespace {

using namespace std::chrono_literals;
using Arguments = std::vector<std::string>;

constexpr const char* kEchoProgram = "examples/echo_server";
constexpr const char* kChatProgram = "examples/chat_server";
constexpr std::size_t kMiB = 1024 * 1024;

void expect_echo(Client& client, const std::string& text) {
  client.send(text);
  EXPECT_EQ(client.read(text.size()), text);
}

void expect_startup_error(const Arguments& command, int status, const std::string& cause) {
  Process process(command);
  EXPECT_EQ(process.wait(), status) << cause;
  EXPECT_EQ(process.read_stdout(), "");
  EXPECT_EQ(std::ranges::count(process.read_stderr(), '\n'), 1) << process.read_stderr();
  EXPECT_TRUE(process.read_stderr().contains(cause)) << process.read_stderr();
}

TEST(Examples, StartupPrintsOnlyListeningLine) {
  for (const char* program : {kEchoProgram, kChatProgram}) {
    const std::string port = std::to_string(find_unused_port());
    ServerProcess server(program, {"--port", "0" + port});
    EXPECT_EQ(server.stop(), 0);
    EXPECT_EQ(server.read_stdout(), "listening on 127.0.0.1:" + port + "\n");
    EXPECT_EQ(server.read_stderr(), "");
  }
}

TEST(Examples, HelpListsFlagsAndDefaultPort) {
  for (const auto& [program, port] :
       {std::pair(kEchoProgram, "7000"), std::pair(kChatProgram, "7001")}) {
    Process help({program, "--help"});
    EXPECT_EQ(help.wait(), 0);
    for (const char* part :
         {"--host", "--port", "--threads", "--idle-timeout SECONDS", "--metrics-port", port}) {
      EXPECT_TRUE(help.read_stdout().contains(part)) << part;
    }
  }
}

TEST(Examples, InvalidFlagPrintsOneErrorLine) {
  for (const Arguments& flag : std::vector<Arguments>{{"--port", "65536"},
                                                      {"--port", "-1"},
                                                      {"--port", ""},
                                                      {"--port", "70\n00"},
                                                      {"--port"},
                                                      {"--threads", "1.5"},
                                                      {"--idle-timeout", "5 fortnights"},
                                                      {"--idle-timeout", "nan"},
                                                      {"--host", "256.0.0.1"},
                                                      {"--metrics-port", "x"},
                                                      {"--cert", ""},
                                                      {"--key", "alone.pem"},
                                                      {"--host", "localhost:80"},
                                                      {"positional"},
                                                      {"--unknown"}}) {
    Arguments command = {kEchoProgram, "--port", "0"};
    command.insert(command.end(), flag.begin(), flag.end());
    expect_startup_error(command, 2, flag[0]);
  }
}

TEST(Examples, PortInUsePrintsOneErrorLine) {
  const ServerProcess first(kEchoProgram);
  const std::string port = std::to_string(first.port());
  const std::string cause = "127.0.0.1:" + port + ": Address already in use";
  expect_startup_error({kEchoProgram, "--port", port}, 1, cause);
  expect_startup_error({kChatProgram, "--port", port}, 1, cause);
  expect_startup_error({kChatProgram, "--port", "0", "--metrics-port", port}, 1, cause);
}

TEST(Examples, HostFlagSelectsListenAddress) {
  ServerProcess server(kEchoProgram, {"--host", "127.0.0.2"});
  EXPECT_EQ(server.read_stdout(), "listening on 127.0.0.2:" + std::to_string(server.port()) + "\n");
}

// A drain that reached its timeout would cancel the handlers and take five seconds.
TEST(Examples, SigintAndSigtermDrainIdleClients) {
  for (const char* program : {kEchoProgram, kChatProgram}) {
    for (const int signal : {SIGINT, SIGTERM}) {
      ServerProcess server(program);
      Client idle_client(server.port());
      Client active_client(server.port());
      active_client.send("ann\n");
      ASSERT_TRUE(active_client.read_line());
      server.signal(signal);
      EXPECT_TRUE(active_client.wait_readable(4500ms));
      EXPECT_EQ(active_client.read_to_end() + idle_client.read_to_end(), "");
      EXPECT_EQ(server.wait(), 0);
      EXPECT_EQ(server.read_stderr(), "");
    }
  }
}

TEST(Examples, IdleTimeoutClosesConnection) {
  for (const char* program : {kEchoProgram, kChatProgram}) {
    ServerProcess server(program, {"--idle-timeout", "100ms"});
    const auto start = std::chrono::steady_clock::now();
    EXPECT_EQ(Client(server.port()).read_to_end(), "");
    EXPECT_GE(std::chrono::steady_clock::now() - start, 100ms);
    EXPECT_EQ(server.stop(), 0);
    EXPECT_EQ(server.read_stderr(), "");
  }
}

TEST(Examples, MetricsCoverEachLoop) {
  ServerProcess server(kEchoProgram, {"--threads", "3", "--metrics-port", "0"});
  const std::uint16_t port = server.wait_for_port("metrics on ");
  const Client stalled_scraper(port);
  Client client(server.port());
  expect_echo(client, std::string(5000, 'x'));

  const std::string metrics = fetch_metrics(port);
  EXPECT_EQ(parse_metric_values(metrics, "evco_connections").size(), 3U);
  EXPECT_EQ(sum_metric(metrics, "evco_connections"), 1);
  EXPECT_GE(sum_metric(metrics, "evco_received_bytes_total"), 5000);
  client.close();
  EXPECT_TRUE(wait_until([&] { return sum_metric(fetch_metrics(port), "evco_connections") == 0; }));

  const auto fetch_response = [port](const std::string& request) {
    Client scraper(port);
    scraper.send(request + " HTTP/1.0\n\n");
    return scraper.read_to_end();
  };
  EXPECT_TRUE(fetch_response("GET /metrics?x=1").contains("evco_tasks"));
  EXPECT_TRUE(fetch_response("HEAD /metrics").ends_with("\r\n\r\n"));
  EXPECT_TRUE(fetch_response("GET /other").starts_with("HTTP/1.1 404"));
  EXPECT_TRUE(fetch_response("POST /metrics").starts_with("HTTP/1.1 405"));
  EXPECT_EQ(server.stop(), 0);
  EXPECT_EQ(server.read_stderr(), "");
}

TEST(Examples, Sigusr1DumpsTasksAndServerContinues) {
  ServerProcess server(kEchoProgram);
  Client client(server.port());
  expect_echo(client, "before");
  EXPECT_TRUE(wait_until([&] {
    server.signal(SIGUSR1);
    return server.read_stderr().contains("waits for the next request at examples/echo_server.cc:");
  })) << server.read_stderr();
  expect_echo(client, "after");
  EXPECT_EQ(server.stop(), 0);
}

TEST(Examples, OpenSslIsLinkedOnlyForTls) {
  const auto maps_openssl = [](const char* program) {
    const ServerProcess server(program);
    std::string maps;
    std::getline(std::ifstream("/proc/" + std::to_string(server.pid()) + "/maps"), maps, '\0');
    return maps.contains("libssl");
  };
  EXPECT_TRUE(maps_openssl(kEchoProgram));
  EXPECT_FALSE(maps_openssl(kChatProgram));
}

TEST(EchoServer, HalfCloseIsServedAndResetIsIgnored) {
  ServerProcess server(kEchoProgram);
  Client resetting_client(server.port());
  expect_echo(resetting_client, "hello");
  resetting_client.send("unread");
  resetting_client.reset();

  Client client(server.port());
  client.send(get_test_data(0, 50'000));
  client.shutdown_write();
  EXPECT_TRUE(client.read_to_end() == get_test_data(0, 50'000));
  EXPECT_EQ(server.stop(), 0);
  EXPECT_EQ(server.read_stderr(), "");
}

TEST(EchoServer, TenThousandConnectionsExceedLowSoftLimit) {
  constexpr std::size_t kClientCount = 10'000;
  ASSERT_GT(raise_descriptor_limit(), kClientCount + 500) << "raise `ulimit -Hn`";
  Process server({"sh", "-c", "ulimit -Sn 1024 && exec $0 --port 0 --threads 2", kEchoProgram});
  const std::uint16_t port = server.wait_for_port();
  const std::size_t initial_descriptor_count = server.count_open_descriptors();
  const std::size_t initial_memory = server.get_resident_bytes();

  std::vector<Client> clients;
  for (std::size_t index = 0; index < kClientCount; ++index) {
    clients.emplace_back(port);
    if (index % 1000 == 999) expect_echo(clients.back(), "keeps the backlog short");
  }
  for (std::size_t index = 0; index < kClientCount; ++index)
    clients[index].send(std::to_string(index) + "\n");
  for (std::size_t index = 0; index < kClientCount; ++index) {
    ASSERT_EQ(clients[index].read_line(), std::to_string(index));
  }
  EXPECT_EQ(server.count_open_descriptors(), initial_descriptor_count + kClientCount);
  EXPECT_TRUE(kSanitized || server.get_resident_bytes() < initial_memory + kClientCount * 4096);

  // A reset leaves no port in TIME_WAIT, which matters when this test is repeated.
  for (Client& client : clients) client.reset();
  EXPECT_TRUE(
      wait_until([&] { return server.count_open_descriptors() == initial_descriptor_count; }));
  EXPECT_EQ(server.stop(), 0);
  EXPECT_EQ(server.read_stderr(), "");
}

TEST(EchoServer, GibibyteIsEchoedInBoundedMemory) {
  constexpr std::size_t kSize = 1024 * kMiB;
  ServerProcess server(kEchoProgram, {"--threads", "2"});
  const std::size_t initial_memory = server.get_peak_resident_bytes();
  Client client(server.port());

  // While nothing is read, the server must stop reading.
  std::size_t sent = 0;
  while (const std::size_t count = client.send_some(get_test_data(sent, kMiB), 200ms)) {
    ASSERT_LT(sent += count, kSize / 4);
  }
  auto sender = std::async(std::launch::async, [&client, sent]() mutable {
    while (sent < kSize) {
      const std::string_view bytes = get_test_data(sent, kSize - sent);
      client.send(bytes);
      sent += bytes.size();
    }
    client.shutdown_write();
  });
  std::size_t received = 0;
  for (std::string bytes; !(bytes = client.read_some()).empty(); received += bytes.size()) {
    ASSERT_TRUE(matches_test_data(received, bytes)) << "offset " << received;
  }
  sender.get();
  EXPECT_EQ(received, kSize);
  EXPECT_TRUE(kSanitized || server.get_peak_resident_bytes() < initial_memory + 8 * kMiB);
  EXPECT_EQ(server.stop(), 0);
}

TEST(EchoServer, CertificateFlagRequiresTls) {
  const evco::test::Authority authority;
  const auto files = authority.issue();
  ServerProcess server(kEchoProgram, {"--cert", files.certificate_file, "--key", files.key_file});
  Client idle_client(server.port());
  Client(server.port()).close();

  evco::Runtime({.threads = 1}).block_on([&]() -> evco::Task<> {
    const auto context = evco::tls::Context::client({.ca_file = authority.certificate_file()});
    evco::Stream stream = co_await evco::connect(evco::Address("127.0.0.1", server.port()));
    stream = co_await evco::tls::connect(std::move(stream), context, "localhost");
    co_await stream.write("secret\n");
    const auto line = co_await stream.read_line();
    EXPECT_EQ(line, "secret");
    co_await stream.close();
  });
  EXPECT_EQ(server.read_stderr(), "");

  Client plain(server.port());
  plain.send("this is no handshake\n");
  EXPECT_TRUE(wait_until([&] { return !server.read_stderr().empty(); }));

  server.signal(SIGTERM);
  EXPECT_TRUE(idle_client.wait_readable(4500ms));
  EXPECT_EQ(server.wait(), 0);
}

TEST(EchoServer, MissingCertificateErrorNamesFile) {
  expect_startup_error({kEchoProgram, "--port", "0", "--cert", "missing.pem"}, 1, "missing.pem");
}

}  // namespace
}  // namespace evco::test
