#include <evco/evco.h>
#include <evco/runtime/testing/gtest.h>
#include <evco/tests/net/dns/mock_dns.h>
#include <evco/tests/net/support.h>
#include <gmock/gmock.h>

#include <string>
#include <vector>

namespace evco::test {
namespace {

using namespace std::chrono_literals;
using ::testing::HasSubstr;
using Response = MockDns::Response;
using Status = MockDns::Status;

/// A listener whose backlog is full, so that the kernel ignores further connection attempts.
struct FullListener {
  static Task<FullListener> bind(Address address) {
    Listener listener = Listener::bind(address, {.backlog = 0});
    Stream queued = co_await connect(listener.local_address());
    co_await wait_readable(listener.native_handle());
    co_return FullListener{std::move(listener), std::move(queued)};
  }

  std::uint16_t get_port() const { return listener.local_address().port(); }

  Listener listener;
  Stream queued;
};

/// Listeners on the same port of both families.
struct DualStackListeners {
  Listener ipv4 = Listener::bind("127.0.0.2:0");
  std::uint16_t port = ipv4.local_address().port();
  Listener ipv6 = Listener::bind({"::1", port});
};

EVCO_REAL_TIME_TEST(Connect, AcceptsEveryArgumentType) {
  const Listener listener = Listener::bind("127.0.0.1:0");
  const Address& address = listener.local_address();
  const std::string text = "localhost:" + std::to_string(address.port());
  std::vector<Task<Stream>> tasks;
  tasks.push_back(connect(text));
  tasks.push_back(connect(text.c_str()));
  tasks.push_back(connect(std::string_view(text), {.no_delay = false}));
  tasks.push_back(
      connect(address.to_string()));  // The temporary is destroyed before the task runs.
  tasks.push_back(connect(address));
  tasks.push_back(connect({"127.0.0.1", address.port()}));
  for (const Stream& stream : co_await when_all(std::move(tasks))) {
    EXPECT_EQ(stream.peer_address(), address);
  }
  EXPECT_THAT((co_await as_result(connect("no port"))).message(), HasSubstr("HOST:PORT"));
}

EVCO_REAL_TIME_TEST(Connect, SelfConnectionIsRefusedAndLeavesPortFree) {
  std::vector<std::pair<std::string, std::string>> cases = {{"127.0.0.1", "127.0.0.1"},
                                                            {"127.0.0.1", "0.0.0.0"}};
  if (has_ipv6()) {
    cases.emplace_back("::1", "::1");
    cases.emplace_back("::1", "::");
    cases.emplace_back("::ffff:127.0.0.1", "::ffff:127.0.0.1");
  }
  for (const auto& [local_host, peer_host] : cases) {
    const std::uint16_t port = Listener::bind({local_host, 0}).local_address().port();
    const Address local(local_host, port);
    const Address peer(peer_host, port);
    EXPECT_EQ(CO_ERROR_OF(connect_from(local, peer)), std::errc::connection_refused) << peer_host;
    EXPECT_NO_THROW(Listener::bind(local));
  }
}

EVCO_TEST(Connect, FullUnixBacklogTimesOutUnlessSpaceBecomesFree) {
  FullListener full = co_await FullListener::bind(make_unique_unix_address());
  const Address address = full.listener.local_address();
  const auto start_time = Clock::now();
  EXPECT_THROW(co_await try_with_timeout(3min, connect(address)), TimedOut);
  EXPECT_EQ(Clock::now() - start_time, 2min);

  auto connecting = spawn(connect(address));
  co_await sleep_for(1s);
  const Stream accepted = co_await full.listener.accept();
  EXPECT_EQ((co_await connecting).peer_address(), address);
}

EVCO_REAL_TIME_TEST(ConnectFrom, PeerSeesLocalAddress) {
  Listener listener = Listener::bind("127.0.0.1:0");
  const Stream any_port = co_await connect_from("127.0.0.5:0", listener.local_address());
  EXPECT_EQ(any_port.local_address().host(), "127.0.0.5");
  EXPECT_EQ((co_await listener.accept()).peer_address(), any_port.local_address());

  const Address local = Listener::bind("127.0.0.6:0").local_address();
  const Stream fixed_port = co_await connect_from(local, listener.local_address().to_string());
  EXPECT_EQ((co_await listener.accept()).peer_address(), local);
}

EVCO_REAL_TIME_TEST(ConnectFrom, UnusableLocalAddressThrowsWithAddress) {
  const Listener listener = Listener::bind("127.0.0.1:0");
  const Address& peer = listener.local_address();
  for (const char* local : {"[::1]:0", "unix:@local"}) {
    const auto result = co_await as_result(connect_from(local, peer));
    EXPECT_THROW(result.value(), std::invalid_argument);
    EXPECT_THAT(result.message(), HasSubstr(local));
  }
  const auto result = co_await as_result(connect_from(peer, peer));
  EXPECT_EQ(result.message(), std::format("connect from {0} to {0}: Address already in use", peer));
}

EVCO_REAL_TIME_TEST(ConnectFrom, NameUsesOnlyFamilyOfLocalAddress) {
  if (!has_ipv6()) co_return;
  const DualStackListeners listeners;
  const std::string endpoint = get_mock_endpoint(listeners.port);
  MockDns dns({"127.0.0.2", "::1"});
  co_await dns.serve_during([&]() -> Task<> {
    const Stream client = co_await connect_from("127.0.0.5:0", endpoint, {}, dns.get_options());
    EXPECT_EQ(client.peer_address(), listeners.ipv4.local_address());
  });
  MockDns ipv6_only({"::1"});
  co_await ipv6_only.serve_during([&]() -> Task<> {
    EXPECT_EQ(CO_ERROR_OF(connect_from("127.0.0.5:0", endpoint, {}, ipv6_only.get_options())),
              ResolveErrc::not_found);
  });
}

EVCO_REAL_TIME_TEST(ConnectByName, RefusedAddressesAreSkipped) {
  const Listener listener = Listener::bind("127.0.0.4:0");
  const std::string endpoint = get_mock_endpoint(listener.local_address().port());
  MockDns dns({"127.0.0.2", "127.0.0.3", "127.0.0.4"});
  co_await dns.serve_during([&]() -> Task<> {
    const Stream client = co_await connect(endpoint, {}, dns.get_options());
    EXPECT_EQ(client.peer_address(), listener.local_address());
  });
}

EVCO_REAL_TIME_TEST(ConnectByName, StalledAttemptIsOvertakenAfterDelayAndClosed) {
  const FullListener stalled = co_await FullListener::bind("127.0.0.2:0");
  const Listener listener = Listener::bind({"127.0.0.3", stalled.get_port()});
  MockDns dns({"127.0.0.2", "127.0.0.3"});
  co_await dns.serve_during([&]() -> Task<> {
    const auto descriptor_count = count_open_descriptors();
    const auto start_time = Clock::now();
    const Stream client =
        co_await connect(get_mock_endpoint(stalled.get_port()), {}, dns.get_options());
    EXPECT_GE(Clock::now() - start_time, 250ms);
    EXPECT_EQ(client.peer_address(), listener.local_address());
    EXPECT_EQ(count_open_descriptors(), descriptor_count + 1);
  });
}

// The mock's `attempt_timeout` exceeds the test's time limit, so waiting for it fails the test.
EVCO_REAL_TIME_TEST(ConnectByName, DroppedQueryForEitherFamilyUsesTheOther) {
  if (!has_ipv6()) co_return;
  const DualStackListeners listeners;
  for (const bool drops_ipv4 : {false, true}) {
    MockDns dns({"127.0.0.2", "::1"}, drops_ipv4 ? Status::kNoResponse : Status::kSuccess,
                drops_ipv4 ? Status::kSuccess : Status::kNoResponse);
    co_await dns.serve_during([&]() -> Task<> {
      const auto start_time = Clock::now();
      const Stream client =
          co_await connect(get_mock_endpoint(listeners.port), {}, dns.get_options());
      EXPECT_EQ(client.peer_address().host(), drops_ipv4 ? "::1" : "127.0.0.2");
      EXPECT_GE(Clock::now() - start_time, drops_ipv4 ? 0ms : 50ms);
    });
  }
}

EVCO_REAL_TIME_TEST(ConnectByName, SlowResponseDoesNotSelectNextSearchDomain) {
  if (!has_ipv6()) co_return;
  const DualStackListeners listeners;
  const ScopedSearchList search_list("a.test b.test");
  for (const bool is_first_ipv4 : {false, true}) {
    const std::string first_host = is_first_ipv4 ? "127.0.0.2" : "::1";
    const std::string second_host = is_first_ipv4 ? "::1" : "127.0.0.2";
    MockDns dns([&](const MockDns::Query& query) {
      if (query.name != "db.a.test") return Response{.hosts = {second_host}};
      return Response{.hosts = {first_host}, .delay = query.is_ipv4 == is_first_ipv4 ? 300ms : 0ms};
    });
    co_await dns.serve_during([&]() -> Task<> {
      const Stream client =
          co_await connect(std::format("db:{}", listeners.port), {}, dns.get_options());
      EXPECT_EQ(client.peer_address().host(), first_host);
    });
    EXPECT_EQ(dns.get_queried_names(), "db.a.test");
  }
}

EVCO_REAL_TIME_TEST(ConnectByName, LateAddressesAreTriedAfterEarlyOnesFail) {
  if (!has_ipv6()) co_return;
  DualStackListeners listeners;
  listeners.ipv6.close();
  MockDns dns([](const MockDns::Query& query) {
    return Response{.hosts = {"127.0.0.2", "::1"}, .delay = query.is_ipv4 ? 100ms : 0ms};
  });
  co_await dns.serve_during([&]() -> Task<> {
    const Stream client =
        co_await connect(get_mock_endpoint(listeners.port), {}, dns.get_options());
    EXPECT_EQ(client.peer_address(), listeners.ipv4.local_address());
  });
}

EVCO_REAL_TIME_TEST(ConnectByName, ManyEarlyAddressesLeaveAttemptsForLateFamily) {
  if (!has_ipv6()) co_return;
  const DualStackListeners listeners;
  std::vector<std::string> hosts = {"::1"};
  for (int index = 1; index <= 32; ++index) hosts.push_back(std::format("127.0.1.{}", index));
  MockDns dns([&](const MockDns::Query& query) {
    if (query.is_ipv4) return Response{.status = Status::kTruncated, .hosts = hosts};
    return Response{.hosts = hosts, .delay = 200ms};
  });
  Listener dns_listener = dns.listen_tcp();
  co_await dns.serve_during([&]() -> Task<> {
    const auto [client, served] =
        co_await when_all(connect(get_mock_endpoint(listeners.port), {}, dns.get_options()),
                          dns.serve_tcp(std::move(dns_listener)));
    EXPECT_EQ(client.peer_address(), listeners.ipv6.local_address());
  });
}

EVCO_REAL_TIME_TEST(ConnectByName, Ipv6IsPreferred) {
  if (!has_ipv6()) co_return;
  const DualStackListeners listeners;
  MockDns dns({"127.0.0.2", "::1"});
  co_await dns.serve_during([&]() -> Task<> {
    const Stream client =
        co_await connect(get_mock_endpoint(listeners.port), {}, dns.get_options());
    EXPECT_EQ(client.peer_address(), listeners.ipv6.local_address());
  });
}

EVCO_REAL_TIME_TEST(ConnectByName, LocalhostFallsBackToIpv6) {
  if (!has_ipv6()) co_return;
  const Listener listener = Listener::bind("[::1]:0");
  const Stream client =
      co_await connect("localhost:" + std::to_string(listener.local_address().port()));
  EXPECT_EQ(client.peer_address(), listener.local_address());
}

EVCO_REAL_TIME_TEST(ConnectByName, ErrorListsEveryFailedAddress) {
  // Holds the port at another address, so that no wildcard listener has it.
  const Listener reserved = Listener::bind("127.0.0.9:0");
  const std::string endpoint = get_mock_endpoint(reserved.local_address().port());
  MockDns dns({"127.0.0.2", "127.0.0.3", "::1"});
  co_await dns.serve_during([&]() -> Task<> {
    const auto result = co_await as_result(connect(endpoint, {}, dns.get_options()));
    EXPECT_EQ(result.error(), std::errc::connection_refused);
    for (const char* part : {"connect to db.mock", "127.0.0.2", "127.0.0.3", "[::1]"}) {
      EXPECT_THAT(result.message(), HasSubstr(part));
    }
  });
}

EVCO_REAL_TIME_TEST(ConnectByName, LookupErrorIsPropagated) {
  MockDns dns({}, Status::kServerFailure);
  co_await dns.serve_during([&]() -> Task<> {
    EXPECT_EQ(CO_ERROR_OF(connect(get_mock_endpoint(1), {}, dns.get_options())),
              ResolveErrc::server_failure);
    EXPECT_EQ(CO_ERROR_OF(connect("other.mock.evco.test:1", {}, dns.get_options())),
              ResolveErrc::not_found);
  });
}

EVCO_REAL_TIME_TEST(ConnectByName, CancellationClosesEveryAttempt) {
  const FullListener first = co_await FullListener::bind("127.0.0.2:0");
  const Address second_address("127.0.0.3", first.get_port());
  const FullListener second = co_await FullListener::bind(second_address);
  MockDns dns({"127.0.0.2", "127.0.0.3"});
  co_await dns.serve_during([&]() -> Task<> {
    const auto descriptor_count = count_open_descriptors();
    EXPECT_FALSE(co_await try_with_timeout(
        300ms, connect(get_mock_endpoint(first.get_port()), {}, dns.get_options())));
    EXPECT_EQ(count_open_descriptors(), descriptor_count);
  });
}

}  // namespace
}  // namespace evco::test
