// Every lookup here names a mock server on loopback, even one that should send no query.

#include <evco/evco.h>
#include <evco/runtime/testing/gtest.h>
#include <evco/tests/net/dns/mock_dns.h>
#include <evco/tests/net/support.h>
#include <gmock/gmock.h>

#include <algorithm>
#include <atomic>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace evco::test {
namespace {

using namespace std::chrono_literals;
using ::testing::HasSubstr;
using Query = MockDns::Query;
using Response = MockDns::Response;
using Status = MockDns::Status;

/// Returns the sorted addresses, separated by spaces, or else the error message.
Task<std::string> describe_lookup(std::string text, ResolveOptions options) {
  const auto addresses = co_await as_result(resolve(text, std::move(options)));
  if (!addresses) co_return addresses.message();
  std::vector<std::string> texts;
  for (const Address& address : *addresses) texts.push_back(address.to_string());
  std::ranges::sort(texts);
  std::string description;
  for (const std::string& address : texts)
    description += (description.empty() ? "" : " ") + address;
  co_return description;
}

EVCO_REAL_TIME_TEST(Resolve, ReturnsBothFamiliesWithPortAndClosesSockets) {
  MockDns dns({"127.0.0.2", "::1", "127.0.0.3"});
  co_await dns.serve_during([&]() -> Task<> {
    const auto descriptor_count = count_open_descriptors();
    EXPECT_EQ(co_await describe_lookup(get_mock_endpoint(80), dns.get_options()),
              "127.0.0.2:80 127.0.0.3:80 [::1]:80");
    EXPECT_EQ(count_open_descriptors(), descriptor_count);
  });
}

EVCO_REAL_TIME_TEST(Resolve, IgnoresCaseWhitespaceAndTrailingDot) {
  MockDns dns({"127.0.0.2"});
  co_await dns.serve_during([&]() -> Task<> {
    for (const char* text :
         {"DB.Mock.EVCO.test:0", " db.mock.evco.test:0\r\n", "db.mock.evco.test.:0"}) {
      EXPECT_EQ(co_await describe_lookup(text, dns.get_options()), "127.0.0.2:0") << text;
    }
  });
}

EVCO_REAL_TIME_TEST(Resolve, LiteralsAndLocalhostSendNoQuery) {
  MockDns dns;
  co_await dns.serve_during([&]() -> Task<> {
    for (const char* text : {"127.0.0.9:1", "[::1]:2", "unix:/run/a.sock", " UNIX:@name"}) {
      const auto addresses = co_await resolve(text, dns.get_options());
      EXPECT_EQ(addresses, std::vector{Address(text)}) << text;
    }
    for (const char* text : {"localhost:3", "LocalHost.:3", "app.localhost:3"}) {
      const auto addresses = co_await resolve(text, dns.get_options());
      EXPECT_EQ(addresses, (std::vector<Address>{"127.0.0.1:3", "[::1]:3"})) << text;
    }
  });
  EXPECT_TRUE(dns.get_queries().empty());
}

EVCO_REAL_TIME_TEST(Resolve, MalformedTextThrowsWithConstraint) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"db.test", "HOST:PORT"},
      {"http://db.test:80", "not a URL"},
      {"db.test:http", "port from 0 to 65535"},
      {"db..test:80", "between dots"},
      {".:80", "between dots"},
      {std::string(64, 'a') + ".test:80", "1 to 63"},
      {std::string(100'000, 'a') + ":80", "253"},
      {"my db.test:80", "only letters"},
      {std::string("db\0.test:80", 11), "\"db?.test\""},
      {"b\xc3\xbc"
       "cher.test:80",
       "xn--"},
      {"127.0.1:80", "127.0.1"},
      {"127.0.0.256:80", "127.0.0.256"},
  };
  MockDns dns;
  co_await dns.serve_during([&]() -> Task<> {
    for (const auto& [text, constraint] : cases) {
      const auto result = co_await as_result(resolve(text, dns.get_options()));
      EXPECT_THROW(result.value(), std::invalid_argument) << constraint;
      EXPECT_THAT(result.message(), HasSubstr(constraint));
      EXPECT_LT(result.message().size(), 400);
    }
  });
  EXPECT_TRUE(dns.get_queries().empty());
}

EVCO_REAL_TIME_TEST(Resolve, InvalidOptionThrowsWithNameAndValue) {
  const MockDns dns;
  ResolveOptions options = dns.get_options();
  options.attempts = 0;
  EXPECT_EQ(co_await describe_lookup(get_mock_endpoint(1), options),
            "resolve: attempts (0) must be from 1 to 10");
  options = dns.get_options();
  options.servers.emplace_back();
  EXPECT_THAT(co_await describe_lookup(get_mock_endpoint(1), options),
              HasSubstr("must be an IP address"));
}

EVCO_REAL_TIME_TEST(Resolve, MissingNameOrAddressThrowsNotFound) {
  MockDns dns;
  co_await dns.serve_during([&]() -> Task<> {
    for (const std::string name : {"other.mock.evco.test", "other.test.", "db.mock.evco.test"}) {
      const auto result = co_await as_result(resolve(name + ":80", dns.get_options()));
      EXPECT_EQ(result.error(), ResolveErrc::not_found);
      EXPECT_EQ(result.message(), "resolve " + name + ": No such host");
    }
  });
}

EVCO_REAL_TIME_TEST(Resolve, ErrorResponseForEitherFamilyThrowsServerFailure) {
  const std::vector<std::pair<Status, Status>> cases = {
      {Status::kServerFailure, Status::kServerFailure},
      {Status::kServerFailure, Status::kSuccess},
      {Status::kSuccess, Status::kServerFailure},
      {Status::kRefused, Status::kSuccess}};
  for (const auto& [ipv4_status, ipv6_status] : cases) {
    MockDns dns({}, ipv4_status, ipv6_status);
    co_await dns.serve_during([&]() -> Task<> {
      const auto result = co_await as_result(resolve(get_mock_endpoint(80), dns.get_options()));
      EXPECT_EQ(result.error(), ResolveErrc::server_failure) << result.message();
      EXPECT_THAT(result.message(), HasSubstr(MockDns::kName));
    });
  }
}

EVCO_REAL_TIME_TEST(Resolve, ErrorResponseForIpv6StillReturnsIpv4) {
  for (const Status status : {Status::kServerFailure, Status::kRefused, Status::kNameError}) {
    MockDns dns({"127.0.0.2"}, Status::kSuccess, status);
    co_await dns.serve_during([&]() -> Task<> {
      EXPECT_EQ(co_await describe_lookup(get_mock_endpoint(80), dns.get_options()), "127.0.0.2:80");
    });
  }
}

EVCO_REAL_TIME_TEST(Resolve, UnresponsiveServerThrowsTimedOut) {
  const MockDns dns;
  const ResolveOptions options{
      .servers = {dns.get_address()}, .attempt_timeout = 1ms, .attempts = 1};
  const auto result = co_await as_result(resolve(get_mock_endpoint(80), options));
  EXPECT_THROW(result.value(), TimedOut);
  EXPECT_THAT(result.message(), HasSubstr(MockDns::kName));
}

EVCO_REAL_TIME_TEST(Resolve, DescriptorLimitThrowsTooManyFilesOpen) {
  MockDns dns({"127.0.0.2", "::1"});
  co_await dns.serve_during([&]() -> Task<> {
    co_await resolve(get_mock_endpoint(80), dns.get_options());  // Loads the configuration.
    for (const std::size_t free_count : {0, 1}) {
      std::optional<ScopedDescriptorLimit> limit(free_count);
      const auto result = co_await as_result(resolve(get_mock_endpoint(80), dns.get_options()));
      limit.reset();
      EXPECT_EQ(result.error(), std::errc::too_many_files_open) << free_count;
    }
  });
}

EVCO_REAL_TIME_TEST(Resolve, DroppedQueryIsRetried) {
  int queries_to_drop = 2;
  MockDns dns([&](const Query&) {
    return Response{queries_to_drop-- > 0 ? Status::kNoResponse : Status::kSuccess, {"127.0.0.2"}};
  });
  const ResolveOptions options{
      .servers = {dns.get_address()}, .attempt_timeout = 20ms, .attempts = 10};
  co_await dns.serve_during([&]() -> Task<> {
    EXPECT_EQ(co_await describe_lookup(get_mock_endpoint(80), options), "127.0.0.2:80");
  });
  EXPECT_GT(dns.get_queries().size(), 2);
}

EVCO_REAL_TIME_TEST(Resolve, FailingServerFallsBackToNextServer) {
  for (const Status status : {Status::kNoResponse, Status::kServerFailure, Status::kRefused}) {
    MockDns failing({}, status, status);
    MockDns dns({"127.0.0.2"});
    const ResolveOptions options{.servers = {failing.get_address(), dns.get_address()},
                                 .attempt_timeout = 20ms,
                                 .attempts = 10};
    co_await failing.serve_during([&] {
      return dns.serve_during([&]() -> Task<> {
        EXPECT_EQ(co_await describe_lookup(get_mock_endpoint(80), options), "127.0.0.2:80");
      });
    });
  }
}

EVCO_REAL_TIME_TEST(Resolve, TruncatedResponseIsFetchedOverTcp) {
  std::vector<std::string> hosts;
  for (int index = 1; index <= 200; ++index) hosts.push_back("127.0.1." + std::to_string(index));
  MockDns dns(hosts, Status::kTruncated);
  Listener listener = dns.listen_tcp();
  co_await dns.serve_during([&]() -> Task<> {
    const auto [addresses, served] = co_await when_all(
        resolve(get_mock_endpoint(80), dns.get_options()), dns.serve_tcp(std::move(listener)));
    EXPECT_EQ(addresses.size(), hosts.size());
  });
}

EVCO_REAL_TIME_TEST(Resolve, CancellationBetweenResponsesThrowsAndClosesSockets) {
  MockDns dns({"127.0.0.2"}, Status::kSuccess, Status::kNoResponse);
  co_await dns.serve_during([&]() -> Task<> {
    const auto descriptor_count = count_open_descriptors();
    auto lookup = spawn(resolve(get_mock_endpoint(80), dns.get_options()));
    // Only the socket of the AAAA query remains.
    co_await async_wait_until([&] {
      return dns.get_queries().size() >= 2 && count_open_descriptors() == descriptor_count + 1;
    });
    lookup.cancel();
    EXPECT_THROW(co_await lookup, Cancelled);
    EXPECT_EQ(count_open_descriptors(), descriptor_count);
  });
}

// Each task starts its next lookup, which reuses the descriptor number, as soon as it resumes.
EVCO_REAL_TIME_TEST(Resolve, ConsecutiveLookupsOnSeveralLoopsSucceed) {
  MockDns dns({"127.0.0.2"});
  const ResolveOptions options = dns.get_options();
  std::atomic<int> success_count = 0;
  co_await dns.serve_during([&]() -> Task<> {
    co_await with_task_group([&](TaskGroup& group) {
      for (std::size_t index = 0; index < 8; ++index) {
        group.spawn_on(get_loop(index % 2), [&]() -> Task<> {
          for (int round = 0; round < 10; ++round) {
            const std::string result = co_await describe_lookup(get_mock_endpoint(80), options);
            if (result == "127.0.0.2:80") ++success_count;
          }
        });
      }
    });
  });
  EXPECT_EQ(success_count, 80);
}

TEST(Resolve, RuntimeShutdownCancelsLookup) {
  MockDns dns({}, Status::kNoResponse, Status::kNoResponse);
  const auto descriptor_count = count_open_descriptors();
  bool is_cancelled = false;
  {
    Runtime runtime({.threads = 1});
    runtime.spawn([&]() -> Task<> {
      try {
        co_await resolve(get_mock_endpoint(80), dns.get_options());
      } catch (const Cancelled&) {
        is_cancelled = true;
      }
    });
    runtime.block_on(dns.serve_during(
        [&] { return async_wait_until([&] { return dns.get_queries().size() >= 2; }); }));
  }
  EXPECT_TRUE(is_cancelled);
  EXPECT_EQ(count_open_descriptors(), descriptor_count);
}

// The search list.

struct SearchCase {
  std::string domains;
  int ndots;
  std::string name;
  std::map<std::string, Status> statuses;  // Any other name is NXDOMAIN.
  std::string expected_queries;
  std::string expected_result;
};

EVCO_REAL_TIME_TEST(ResolveSearchList, CandidatesAreQueriedInGlibcOrder) {
  using enum Status;
  const std::string address = "127.0.0.2:80";
  const std::string long_label(63, 'x');
  const std::string long_domain = std::format("{0}.{0}.{0}.{0}", long_label);
  const std::vector<SearchCase> cases = {
      {".", 1, "db", {{"db", kSuccess}}, "db", address},
      {".", 5, "db.a.test", {{"db.a.test", kSuccess}}, "db.a.test", address},
      {". a.test", 1, "db", {{"db.a.test", kSuccess}}, "db db.a.test", address},
      {"a.test . b.test", 1, "db", {}, "db.a.test db db.b.test", "No such host"},
      {"A.test. b.test", 1, "db", {{"db", kSuccess}}, "db.a.test db.b.test db", address},
      {"a.test", 1, "db.x", {}, "db.x db.x.a.test", "No such host"},
      {"a.test", 2, "db.x", {}, "db.x.a.test db.x", "No such host"},
      {"a.test", 5, "db.", {}, "db", "No such host"},
      {"", 1, "db", {}, "db", "No such host"},
      {long_domain + " a..test b.test", 1, "db", {{"db.b.test", kSuccess}}, "db.b.test", address},
      {"a.test b.test",
       1,
       "db",
       {{"db.a.test", kServerFailure}, {"db.b.test", kSuccess}},
       "db.a.test db.b.test",
       address},
      {"a.test b.test",
       1,
       "db",
       {{"db.a.test", kServerFailure}},
       "db.a.test db.b.test db",
       "failed the query"},
      {"a.test b.test",
       1,
       "db",
       {{"db.a.test", kRefused}, {"db.b.test", kSuccess}},
       "db.a.test db",
       "failed the query"},
      {"a.test",
       1,
       "db.x",
       {{"db.x", kRefused}, {"db.x.a.test", kSuccess}},
       "db.x db.x.a.test",
       address},
  };
  for (const SearchCase& test_case : cases) {
    const ScopedSearchList search_list(test_case.domains, test_case.ndots);
    MockDns dns([&](const Query& query) {
      const auto entry = test_case.statuses.find(query.name);
      return Response{entry == test_case.statuses.end() ? kNameError : entry->second,
                      {"127.0.0.2"}};
    });
    co_await dns.serve_during([&]() -> Task<> {
      const std::string result =
          co_await describe_lookup(test_case.name + ":80", dns.get_options());
      EXPECT_THAT(result, HasSubstr(test_case.expected_result)) << test_case.domains;
    });
    EXPECT_EQ(dns.get_queried_names(), test_case.expected_queries) << test_case.domains;
  }
}

EVCO_REAL_TIME_TEST(ResolveSearchList, DroppedAaaaQueryForMissingCandidateIsNotAwaited) {
  const ScopedSearchList search_list("a.test b.test");
  MockDns dns([](const Query& query) {
    if (query.name == "db.b.test") return Response{.hosts = {"127.0.0.2"}};
    return Response{query.is_ipv4 ? Status::kNameError : Status::kNoResponse};
  });
  co_await dns.serve_during([&]() -> Task<> {
    EXPECT_EQ(co_await describe_lookup("db:80", dns.get_options()), "127.0.0.2:80");
  });
}

// The cache.

EVCO_REAL_TIME_TEST(ResolveCache, ResultIsReusedOnlyWithinTtlAndMaxAge) {
  Response response{.hosts = {"127.0.0.2"}, .ttl_seconds = 600};
  MockDns dns([&](const Query&) { return response; });
  co_await dns.serve_during([&]() -> Task<> {
    ResolveOptions uncached = dns.get_options();
    uncached.max_cache_age = 0s;
    EXPECT_EQ(co_await describe_lookup("cached.test.:1", uncached), "127.0.0.2:1");
    response = {.hosts = {"127.0.0.3"}, .ttl_seconds = 0};
    EXPECT_EQ(co_await describe_lookup("Cached.test.:2", dns.get_options()), "127.0.0.2:2");
    EXPECT_EQ(dns.get_queries().size(), 2);

    EXPECT_EQ(co_await describe_lookup("cached.test.:3", uncached), "127.0.0.3:3");
    response.hosts = {"127.0.0.4"};
    EXPECT_EQ(co_await describe_lookup("cached.test.:4", dns.get_options()), "127.0.0.4:4");
  });
}

EVCO_REAL_TIME_TEST(ResolveCache, ResultWithFailedFamilyIsNotCached) {
  Status ipv6_status = Status::kServerFailure;
  MockDns dns([&](const Query& query) {
    return Response{query.is_ipv4 ? Status::kSuccess : ipv6_status, {"127.0.0.2", "::1"}, 600};
  });
  co_await dns.serve_during([&]() -> Task<> {
    ResolveOptions uncached = dns.get_options();
    uncached.max_cache_age = 0s;
    EXPECT_EQ(co_await describe_lookup("partial.test.:1", uncached), "127.0.0.2:1");
    ipv6_status = Status::kSuccess;
    EXPECT_EQ(co_await describe_lookup("partial.test.:1", dns.get_options()),
              "127.0.0.2:1 [::1]:1");
  });
}

EVCO_REAL_TIME_TEST(ResolveCache, ResultIsNotSharedBetweenServers) {
  MockDns first([](const Query&) { return Response{Status::kSuccess, {"127.0.0.2"}, 600}; });
  MockDns second([](const Query&) { return Response{Status::kSuccess, {"127.0.0.3"}}; });
  co_await first.serve_during([&]() -> Task<> {
    EXPECT_EQ(co_await describe_lookup("split.test.:1", first.get_options()), "127.0.0.2:1");
  });
  co_await second.serve_during([&]() -> Task<> {
    EXPECT_EQ(co_await describe_lookup("split.test.:1", second.get_options()), "127.0.0.3:1");
  });
}

}  // namespace
}  // namespace evco::test
