#include <evco/examples/flag_values.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <chrono>
#include <concepts>
#include <stdexcept>
#include <string_view>
#include <utility>
#include <vector>

namespace evco::test {
namespace {

using namespace std::chrono_literals;

/// Pairs of an invalid value and a part of its error message.
using InvalidValues = std::vector<std::pair<const char*, const char*>>;

template <std::movable Value>
void expect_parse_errors(Value (*parse)(std::string_view), const InvalidValues& cases) {
  for (const auto& [text, cause] : cases) {
    try {
      parse(text);
      ADD_FAILURE() << "accepted " << text;
    } catch (const std::invalid_argument& error) {
      EXPECT_THAT(error.what(), ::testing::HasSubstr(cause)) << text;
    }
  }
}

TEST(ParsePort, PaddingAndLeadingZerosAreIgnored) {
  for (const char* text : {"80", " 80", "80\r", "080", "+80", "\uFEFF80\u00A0"}) {
    EXPECT_EQ(examples::parse_port(text), 80) << text;
  }
}

TEST(ParsePort, InvalidValueErrorNamesCause) {
  expect_parse_errors(examples::parse_port, {{"65536", "0 to 65535"},
                                             {"", "0 to 65535"},
                                             {"８０", "digits 0-9"},
                                             {"8\u200B0", "\\u{200b}"},
                                             {"localhost:80", "--host"}});
}

TEST(ParseThreadCount, AutoIsZero) {
  EXPECT_EQ(examples::parse_thread_count("Auto"), 0U);
  EXPECT_EQ(examples::parse_thread_count("2 "), 2U);
}

TEST(ParseTimeout, UnitsScaleValue) {
  const std::vector<std::pair<const char*, std::chrono::microseconds>> cases{
      {"30", 30s},      {".5", 500ms}, {" 30 S\r", 30s},    {"500ms", 500ms},
      {"250us", 250us}, {"1.5m", 90s}, {"2 minutes", 2min}, {"1h30m", 90min},
      {"1m 5s", 65s},   {"1d", 24h},   {"1e3", 1000s}};
  for (const auto& [text, expected] : cases) {
    EXPECT_EQ(round<std::chrono::microseconds>(examples::parse_timeout(text).length()), expected)
        << text;
  }
}

TEST(ParseTimeout, ZeroAndOffDisableTimeout) {
  for (const char* text : {"0", "0ms", "off", "Never", "inf", "1e30"}) {
    EXPECT_TRUE(examples::parse_timeout(text).is_forever()) << text;
  }
}

TEST(ParseTimeout, InvalidValueErrorNamesCause) {
  expect_parse_errors(examples::parse_timeout, {{"", "duration"},
                                                {"nan", "duration"},
                                                {"00:30", "duration"},
                                                {"-1s", "negative"},
                                                {"0,5", "','"},
                                                {"5x", "unit"},
                                                {"1m30", "unit"},
                                                {"1m-5s", "unit"},
                                                {"1 000", "unit"}});
}

TEST(ParseListenHost, EquivalentFormsAreCanonicalized) {
  for (const char* text : {"LOCALHOST", "localhost.", "\uFEFF127.0.0.1\r"}) {
    EXPECT_EQ(examples::parse_listen_host(text), "127.0.0.1") << text;
  }
  EXPECT_EQ(examples::parse_listen_host("[0:0:0:0:0:0:0:1]"), "::1");
}

TEST(ParseListenHost, InvalidValueErrorNamesCause) {
  expect_parse_errors(examples::parse_listen_host, {{"localhost:80", "--port"},
                                                    {":80", "--port"},
                                                    {"[::1]:80", "--port"},
                                                    {"http://localhost", "URL"},
                                                    {"unix:/tmp/socket", "Unix socket"}});
}

}  // namespace
}  // namespace evco::test
