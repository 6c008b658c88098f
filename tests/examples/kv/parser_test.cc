#include <evco/examples/kv/parser.h>
#include <evco/examples/kv/sip_hash.h>
#include <evco/tests/examples/kv/protocol.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <string>
#include <vector>

namespace evco::test {
namespace {

using namespace std::string_literals;
using Commands = std::vector<Words>;

/// Also checks that no split of the input changes the result.
ParseResult parse_input(const std::string& input) {
  ParseResult expected = parse_in_chunks(input, input.size());
  for (std::size_t chunk_size = 1; chunk_size < input.size(); ++chunk_size) {
    EXPECT_TRUE(parse_in_chunks(input, chunk_size) == expected)
        << input << " in chunks of " << chunk_size;
  }
  return expected;
}

TEST(KvParser, ArrayOfBinaryStringsIsParsed) {
  const Words first{"SET", "", "a\0\r\n$1\r\n\xff"s};
  const std::string input = encode_array(first) + encode_array({"GET", "ключ"});
  const ParseResult actual = parse_input(input + "*2\r\n$3\r\nGET\r\n$1");
  EXPECT_EQ(actual.commands, (Commands{first, {"GET", "ключ"}}));
  EXPECT_EQ(actual.consumed_size, input.size());
  EXPECT_EQ(actual.error, "");
}

TEST(KvParser, InlineCommandAcceptsLfAndCrlf) {
  EXPECT_EQ(parse_input("PING\r\n  set \t ключ  b \nGET a").commands,
            (Commands{{"PING"}, {"set", "ключ", "b"}}));
}

TEST(KvParser, InlineQuotingIsDecoded) {
  EXPECT_EQ(
      parse_input(R"("a b" "" x"y z" "\n\r\t\b\a\x41\xfF\xZ\"\\" 'it\'s\n' c\n)"s + "\n").commands,
      (Commands{{"a b", "", "xy z", "\n\r\t\b\aA\xffxZ\"\\", "it's\\n", "c\\n"}}));
}

TEST(KvParser, VerticalTabAndFormFeedDoNotEndUnquotedWord) {
  EXPECT_EQ(parse_input("a\vb c\fd \v\fe 'f'\vg\n").commands,
            (Commands{{"a\vb", "c\fd", "e", "f", "g"}}));
}

TEST(KvParser, BlankLineAndEmptyArrayHaveNoWords) {
  EXPECT_EQ(parse_input("\r\n \n*0\r\n*-1\r\nPING\n").commands,
            (Commands{{}, {}, {}, {}, {"PING"}}));
}

TEST(KvParser, ProtocolErrorFollowsEarlierCommands) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"*x\r\n", "invalid multibulk length"},
      {"*\r\n", "invalid multibulk length"},
      {"*01\r\n", "invalid multibulk length"},
      {"*1111111111111111111111111", "invalid multibulk length"},
      {"*1048577\r\n", "invalid multibulk length: the limit is 1048576 words"},
      {"*\n", "the lines of an array must end with CRLF"},
      {"*1\n$4\nPING\n", "the lines of an array must end with CRLF"},
      {"*1\r\n+PING\r\n", "expected '$', got '+'"},
      {"*1\r\n$-1\r\n", "invalid bulk length"},
      {"*1\r\n$9223372036854775808\r\n", "invalid bulk length"},
      {"*1\r\n$67108865\r\n", "invalid bulk length: the limit is 64 MiB"},
      {"*1\r\n$3\r\nPING\r\n", "a bulk string does not end with CRLF where its length says"},
      {"ECHO \"a\n", "unbalanced quotes in request"},
      {"ECHO \"a\\\n", "unbalanced quotes in request"},
      {"ECHO 'a'b\n", "unbalanced quotes in request"},
  };
  for (const auto& [input, cause] : cases) {
    const ParseResult actual = parse_input("PING\n" + input);
    EXPECT_EQ(actual.commands, Commands{{"PING"}}) << input;
    EXPECT_EQ(actual.error, "Protocol error: " + cause) << input;
  }
}

TEST(KvParser, LengthsAtLimitsAreAccepted) {
  EXPECT_EQ(parse_input("*1048576\r\n$67108864\r\n").error, "");
}

TEST(KvParser, InlineCommandOverLimitIsRejected) {
  const std::string max_line = std::string(kv::kMaxInlineCommandBytes - 1, 'a') + "\n";
  EXPECT_EQ(parse_in_chunks(max_line, 5000).consumed_size, max_line.size());
  for (const std::string& input : {"a" + max_line, std::string(kv::kMaxInlineCommandBytes, 'a')}) {
    EXPECT_EQ(parse_in_chunks(input, 5000).error, "Protocol error: too big inline request");
  }
}

TEST(KvParser, CommandOverTotalSizeLimitIsRejected) {
  std::string input = "*3\r\n$67108864\r\n";
  input.reserve(kv::kMaxValueBytes + 100);
  input.append(kv::kMaxValueBytes, 'a').append("\r\n$67108864\r\n");
  EXPECT_THROW(kv::Parser().parse(input), kv::ProtocolError);
}

// Line breaks overwrite the parsed prefix, so a rescan would fail.
TEST(KvParser, ChunkedCommandIsNotRescanned) {
  constexpr std::size_t kChunkSize = 16;
  for (const std::string& command :
       {encode_array(Words(1000, "key")), "ECHO " + std::string(9000, 'a') + "\r\n"}) {
    kv::Parser parser;
    std::string received;
    while (received.size() + kChunkSize < command.size()) {
      if (received.size() > kChunkSize)
        std::fill_n(received.end() - 2 * kChunkSize + 1, kChunkSize - 1, '\n');
      received += command.substr(received.size(), kChunkSize);
      ASSERT_FALSE(parser.parse(received));
    }
    EXPECT_EQ(parser.parse(command).value().size, command.size());
  }
}

// The values are those of `openssl mac -macopt c-rounds:1 -macopt d-rounds:3 ... SIPHASH`.
TEST(KvHash, OutputMatchesSipHash13) {
  const kv::HashSecret secret{0x0706050403020100, 0x0f0e0d0c0b0a0908};
  EXPECT_EQ(kv::sip_hash(secret, ""), 0xabac0158050fc4dcU);
  EXPECT_EQ(kv::sip_hash(secret, "abc"), 0x6fce24e8af8146ebU);
  EXPECT_EQ(kv::sip_hash(secret, "0123456789abcde"), 0x4b553d394e765fc2U);
  EXPECT_EQ(kv::sip_hash(secret, "0123456789abcdefXY"), 0xe10eb121de2f41e7U);
}

TEST(KvHash, GeneratedSecretsDiffer) {
  EXPECT_NE(kv::generate_hash_secret(), kv::generate_hash_secret());
}

}  // namespace
}  // namespace evco::test
