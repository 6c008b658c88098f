#include <evco/net/address/address.h>
#include <evco/net/address/detail/native_address.h>
#include <gmock/gmock.h>

#include <format>
#include <functional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <unordered_set>
#include <utility>

namespace evco::test {
namespace {

using namespace std::literals;
using ::testing::HasSubstr;

std::string get_parse_error(std::string_view text) {
  try {
    return "no error: " + Address::parse(text).to_string();
  } catch (const std::invalid_argument& error) {
    return error.what();
  }
}

TEST(Address, ParseAcceptsEachFormAndRoundTrips) {
  for (const auto& [text, expected] : {
           std::pair{"127.0.0.1:80", "127.0.0.1:80"},
           {"0.0.0.0:0", "0.0.0.0:0"},
           {" \t127.0.0.1 : 65535\r\n", "127.0.0.1:65535"},
           {"LocalHost:080", "127.0.0.1:80"},
           {"[::1]:80", "[::1]:80"},
           {"[ 2001:DB8:0::1 ]:443", "[2001:db8::1]:443"},
           {"[fe80::1%7]:80", "[fe80::1%7]:80"},
           {"[fe80::1%lo]:80", "[fe80::1%1]:80"},
           {"unix:/run/a b:1.sock", "unix:/run/a b:1.sock"},
           {"UNIX: caf\xc3\xa9\r\n", "unix:caf\xc3\xa9"},
           {"unix:@abstract", "unix:@abstract"},
       }) {
    const Address address = text;
    EXPECT_EQ(address.to_string(), expected);
    EXPECT_EQ(Address(address.to_string()), address) << text;
    EXPECT_EQ(evco::detail::NativeAddress(address).to_address(), address) << text;
  }
}

TEST(Address, AccessorsAndEqualityUseEveryField) {
  const Address address("::1", 8080);
  EXPECT_EQ(address.family(), Address::Family::kIpv6);
  EXPECT_EQ(address.host(), "::1");
  EXPECT_EQ(address.port(), 8080);
  EXPECT_EQ(address, Address("[::1]:8080"));
  EXPECT_NE(address, Address("[::1]:8081"));
  EXPECT_NE(Address("[fe80::1%1]:1"), Address("[fe80::1%2]:1"));
  EXPECT_NE(Address("0.0.0.0:1"), Address("[::]:1"));
  EXPECT_NE(Address("unix:a"), Address("unix:b"));
  EXPECT_FALSE(Address("unix:a").is_ip());
  EXPECT_EQ(Address().family(), Address::Family::kNone);

  const HostAndPort named = split_host_and_port(" db.example:5432\n");
  EXPECT_EQ(named.host, "db.example");
  EXPECT_EQ(named.port, 5432);
}

TEST(Address, ParseErrorNamesConstraint) {
  const std::string long_path = "unix:" + std::string(108, 'x');
  for (const auto& [text, constraint] : {
           std::pair{""sv, "must be HOST:PORT"}, {"127.0.0.1", "must be HOST:PORT"},
           {"[::1]", "must be HOST:PORT"},       {"http://127.0.0.1:80", "not a URL"},
           {":80", "must have a host"},          {"::1:80", "needs brackets"},
           {"127.0.0.1:", "0 to 65535"},         {"127.0.0.1:65536", "0 to 65535"},
           {"127.0.0.1:-1", "0 to 65535"},       {"127.0.0.1:http", "0 to 65535"},
           {"127.0.0.256:80", "an IP address"},  {"127.1:80", "an IP address"},
           {"db.example:80", "an IP address"},   {"127.0.0.1%1:80", "an IP address"},
           {"127.0.0.1\0x:80"sv, "NUL"},         {"[fe80::1%no-such-one]:80", "network interface"},
           {"unix:", "must have a path"},        {"unix:a\0b"sv, "NUL"},
           {long_path, "at most 107 bytes"},
       }) {
    const std::string message = get_parse_error(text);
    EXPECT_THAT(message, HasSubstr(constraint)) << text;
  }
}

TEST(Address, ParseErrorTruncatesTextAndReplacesControlCharacters) {
  const std::string message = get_parse_error("\x1b[2J" + std::string(1 << 20, 'x'));
  EXPECT_EQ(message.find('\x1b'), std::string::npos);
  EXPECT_LT(message.size(), 300U);
}

TEST(Address, FormatAcceptsStringSpecification) {
  EXPECT_EQ(std::format("{} {}", Address("::1", 80), Address("unix:/a")), "[::1]:80 unix:/a");
  EXPECT_EQ(std::format("{:*>14}", Address("127.0.0.1:80")), "**127.0.0.1:80");
}

TEST(Address, HashFollowsEqualityAndUsesEveryField) {
  const std::hash<Address> hash;
  EXPECT_EQ(hash("localhost:80"), hash("127.0.0.1:80"));
  EXPECT_EQ(hash("UNIX: /a"), hash("unix:/a"));
  std::unordered_set<std::size_t> hashes = {hash(Address())};
  for (const char* text : {"0.0.0.0:1", "0.0.0.0:2", "0.0.0.1:1", "[::]:1", "[fe80::1%1]:1",
                           "[fe80::1%2]:1", "[fe80::2%2]:1", "unix:a", "unix:b"}) {
    EXPECT_TRUE(hashes.insert(hash(text)).second) << text;
  }
}

}  // namespace
}  // namespace evco::test
