// The parts of the resolver that perform no I/O.

#include <evco/net/dns/detail/address_order.h>
#include <evco/net/dns/detail/dns_cache.h>
#include <evco/net/dns/detail/resolver_config.h>
#include <gtest/gtest.h>

#include <chrono>
#include <sstream>
#include <string>
#include <vector>

namespace evco::test {
namespace {

using namespace std::chrono_literals;
using Addresses = std::vector<Address>;
using evco::detail::DnsCache;

constexpr DnsCache::TimePoint kStartTime{};

TEST(DnsCache, EntryExpiresAtTtlOrMaxAge) {
  DnsCache cache;
  const Addresses addresses = {"192.0.2.1:0"};
  cache.insert("db", addresses, kStartTime, 60s);
  EXPECT_EQ(cache.find("db", kStartTime + 59s, 5min), addresses);
  EXPECT_TRUE(cache.find("db", kStartTime + 60s, 5min).empty());
  EXPECT_EQ(cache.find("db", kStartTime + 9s, 10s), addresses);
  EXPECT_TRUE(cache.find("db", kStartTime + 10s, 10s).empty());
  EXPECT_TRUE(cache.find("other", kStartTime, 5min).empty());
}

TEST(DnsCache, InsertAtCapacityEvictsLeastRecentlyUsed) {
  DnsCache cache;
  const Addresses addresses = {"192.0.2.1:0"};
  for (std::size_t index = 0; index < DnsCache::kMaxAddressCount; ++index) {
    cache.insert(std::to_string(index), addresses, kStartTime, 60s);
  }
  EXPECT_EQ(cache.find("0", kStartTime, 5min), addresses);
  cache.insert("new", addresses, kStartTime, 60s);
  EXPECT_TRUE(cache.find("1", kStartTime, 5min).empty());
  for (const char* key : {"0", "2", "new"}) EXPECT_EQ(cache.find(key, kStartTime, 5min), addresses);
}

TEST(HostsFile, ParseSkipsCommentsAndMalformedLines) {
  std::istringstream file(
      "# comment\n192.0.2.1\tDB.test db # cache\r\nno-address db\n\n2001:db8::1 db.test.\n"
      "192.0.2.1 db");
  const evco::detail::HostsTable expected = {{"db.test", {"192.0.2.1:0", "[2001:db8::1]:0"}},
                                             {"db", {"192.0.2.1:0"}}};
  EXPECT_EQ(evco::detail::parse_hosts_file(file), expected);
}

Addresses sort_with_sources(Addresses destinations, const Address& ipv6_source) {
  evco::detail::sort_destinations(destinations, [&](const Address& destination) {
    return destination.family() == Address::Family::kIpv6 ? ipv6_source : Address("192.0.2.9:0");
  });
  return destinations;
}

TEST(AddressOrder, Ipv6IsPreferredOnlyWithMatchingSource) {
  const Addresses ipv4_first = {"192.0.2.2:0", "192.0.2.1:0", "[2001:db8::1]:0"};
  const Addresses ipv6_first = {"[2001:db8::1]:0", "192.0.2.2:0", "192.0.2.1:0"};
  EXPECT_EQ(sort_with_sources(ipv4_first, "[2001:db8::9]:0"), ipv6_first);
  EXPECT_EQ(sort_with_sources(ipv6_first, Address()), ipv4_first);
  EXPECT_EQ(sort_with_sources(ipv6_first, "[fe80::9]:0"), ipv4_first);
  EXPECT_EQ(sort_with_sources(ipv6_first, "[fd00::9]:0"), ipv4_first);
}

}  // namespace
}  // namespace evco::test
