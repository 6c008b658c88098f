#include <evco/net/http/websocket/detail/message_decoder.h>
#include <evco/net/http/websocket/detail/url.h>
#include <evco/tests/net/http/websocket/support.h>

#include <format>
#include <stdexcept>
#include <string>
#include <vector>

namespace evco::http::detail {
namespace {

using namespace std::string_view_literals;
using test::create_client_frame;
using DecodeLog = std::vector<std::string>;

/// Returns "OPCODE:PAYLOAD" for each result, and the close code of an error.
DecodeLog decode_pieces(std::string_view input, std::size_t piece_size, std::size_t max_bytes,
                        WebSocketRole receiver = WebSocketRole::kServer) {
  MessageDecoder decoder(receiver, max_bytes, /*allows_compression=*/true);
  DecodeLog log;
  std::size_t consumed_size = 0;
  try {
    for (std::size_t end = 0; end < input.size();) {
      end = std::min(input.size(), end + piece_size);
      std::string_view available = input.substr(consumed_size, end - consumed_size);
      while (const auto message = decoder.decode(available)) {
        if (message->opcode == Opcode::kClose) parse_close_payload(message->payload);
        log.push_back(std::format("{}:{}", static_cast<int>(message->opcode), message->payload));
      }
      consumed_size = end - available.size();
    }
  } catch (const FrameError& error) {
    log.push_back(std::to_string(error.close_code));
  }
  return log;
}

DecodeLog decode_all(std::string_view input, std::size_t max_bytes = 100'000) {
  DecodeLog log = decode_pieces(input, input.size(), max_bytes);
  for (const std::size_t piece_size : {1U, 3U, 37U})
    EXPECT_EQ(decode_pieces(input, piece_size, max_bytes), log) << piece_size;
  return log;
}

TEST(WebSocketCodec, EveryLengthEncodingRoundTripsInBothDirections) {
  for (const std::size_t size : {0U, 1U, 17U, 125U, 126U, 65535U, 65536U}) {
    const std::string payload(test::get_test_payload(size));
    const DecodeLog expected = {"2:" + payload};
    EXPECT_EQ(decode_all(create_client_frame(0x82, payload)), expected);
    const EncodedFrame masked(WebSocketRole::kClient, Opcode::kBinary, payload);
    EXPECT_EQ(decode_all(std::string(masked.get_header()).append(masked.get_payload())), expected);
    const EncodedFrame plain(WebSocketRole::kServer, Opcode::kBinary, payload);
    EXPECT_EQ(decode_pieces(std::string(plain.get_header()).append(plain.get_payload()), 5, size,
                            WebSocketRole::kClient),
              expected);
  }
}

TEST(WebSocketCodec, CharacterSpansFragmentsWithControlFrameBetween) {
  EXPECT_EQ(decode_all(create_client_frame(0x01, "a\xe2") + create_client_frame(0x89, "\xff") +
                       create_client_frame(0x00, "") + create_client_frame(0x80, "\x82\xac")),
            (DecodeLog{"9:\xff", "1:a\xe2\x82\xac"}));
}

TEST(WebSocketCodec, InvalidUtf8FailsWithoutWaitingForLastFragment) {
  EXPECT_EQ(decode_all(create_client_frame(0x01, "\xed") + create_client_frame(0x00, "\xa0")),
            DecodeLog{"1007"});
  EXPECT_EQ(decode_all(create_client_frame(0x81, "\xe2\x82")), DecodeLog{"1007"});
}

TEST(WebSocketCodec, Utf8BoundariesAreExactAtEveryOffset) {
  for (std::size_t offset = 0; offset < 70; ++offset) {
    const auto embed = [offset](const char* bytes) {
      return std::string(offset, 'a') + bytes + std::string(70 - offset, 'b');
    };
    for (const char* valid : {"\x7f", "\xc2\x80", "\xdf\xbf", "\xe0\xa0\x80", "\xed\x9f\xbf",
                              "\xef\xbf\xbf", "\xf0\x90\x80\x80", "\xf4\x8f\xbf\xbf"}) {
      EXPECT_TRUE(is_valid_utf8(embed(valid))) << offset;
    }
    for (const char* invalid : {"\x80", "\xc1\xbf", "\xc2", "\xe0\x9f\xbf", "\xed\xa0\x80",
                                "\xf0\x8f\xbf\xbf", "\xf4\x90\x80\x80", "\xf5\x80\x80\x80"}) {
      EXPECT_FALSE(is_valid_utf8(embed(invalid))) << offset;
    }
  }
}

TEST(WebSocketCodec, MalformedFrameIsProtocolError) {
  const std::vector<std::string> inputs = {
      "\x81\x01x",                                       // Not masked.
      create_client_frame(0xa1, "x"),                    // A reserved bit.
      create_client_frame(0x83, ""),                     // A reserved opcode.
      create_client_frame(0x8b, ""),                     // A reserved control opcode.
      create_client_frame(0x09, ""),                     // A fragmented ping.
      create_client_frame(0xc9, ""),                     // A compressed ping.
      create_client_frame(0x89, std::string(126, 'x')),  // A long ping.
      create_client_frame(0x80, "x"),                    // A continuation of nothing.
      create_client_frame(0x01, "") + create_client_frame(0x81, ""),
      create_client_frame(0x88, "\x03"),
      create_client_frame(0x88, "\x03\xed"),            // 1005.
      std::string("\x82\xfe\x00\x7dkey!"sv),            // Not the shortest length.
      std::string("\x82\xff\x80\0\0\0\0\0\0\0key!"sv),  // The high bit of the length.
  };
  for (const std::string& input : inputs) EXPECT_EQ(decode_all(input), DecodeLog{"1002"});
  EXPECT_EQ(decode_pieces(create_client_frame(0x81, "x"), 9, 9, WebSocketRole::kClient),
            DecodeLog{"1002"});
  EXPECT_EQ(decode_all(create_client_frame(0x88, "\x03\xe8\xff")), DecodeLog{"1007"});
}

TEST(WebSocketCodec, LimitAppliesToSumOfFragmentsAtHeader) {
  const std::string first = create_client_frame(0x02, "123");
  EXPECT_EQ(decode_all(first + create_client_frame(0x80, "45"), 5), DecodeLog{"2:12345"});
  EXPECT_EQ(decode_all(first + create_client_frame(0x80, "456").substr(0, 6), 5),
            DecodeLog{"1009"});
}

TEST(WebSocketCodec, DeflateExamplesOfRfc7692AreDecoded) {
  const std::string input =
      create_client_frame(0x41, "\xf2\x48\xcd") + create_client_frame(0x80, "\xc9\xc9\x07\x00"sv) +
      create_client_frame(0xc1, "\xf2\x00\x11\x00\x00"sv) +              // The shared window.
      create_client_frame(0xc1, "\x00\x05\x00\xfa\xffHello\x00"sv) +     // A stored block.
      create_client_frame(0xc1, "\xf3\x48\xcd\xc9\xc9\x07\x00\x00"sv) +  // A final block.
      create_client_frame(0xc1, "\xf2\x00\x11\x00\x00"sv);
  EXPECT_EQ(decode_all(input), DecodeLog(5, "1:Hello"));
  EXPECT_EQ(decode_all(create_client_frame(0xc1, "\x00"sv)), DecodeLog{"1:"});
  EXPECT_EQ(decode_all(create_client_frame(0xc2, "\x07")), DecodeLog{"1007"});
  EXPECT_EQ(decode_all(create_client_frame(0xc2, "\x00\x20\x00\xdf\xff"sv)), DecodeLog{"1007"});
}

TEST(WebSocketCodec, LimitAppliesAfterInflating) {
  const std::string payload(50'000, 'x');
  for (const int window_bits : {9, 15}) {
    const EncodedFrame frame(WebSocketRole::kClient, Opcode::kText, payload, window_bits);
    const std::string input = std::string(frame.get_header()).append(frame.get_payload());
    EXPECT_LT(input.size(), 1000U);
    EXPECT_EQ(decode_all(input, payload.size()), DecodeLog{"1:" + payload});
    EXPECT_EQ(decode_all(input, payload.size() - 1), DecodeLog{"1009"});
  }
}

TEST(WebSocketUrl, PartsAreExtracted) {
  const WebSocketUrl secure = parse_websocket_url("WSS://[::1]:443?a=/b");
  EXPECT_TRUE(secure.is_secure);
  EXPECT_EQ(secure.server_name, "::1");
  EXPECT_EQ(secure.host_and_port, "[::1]:443");
  EXPECT_EQ(secure.authority, "[::1]");
  EXPECT_EQ(secure.target, "/?a=/b");
  const WebSocketUrl plain = parse_websocket_url("ws://localhost:8080/a%20b");
  EXPECT_FALSE(plain.is_secure);
  EXPECT_EQ(plain.authority, "localhost:8080");
  EXPECT_EQ(plain.target, "/a%20b");
}

TEST(WebSocketUrl, InvalidUrlThrows) {
  for (const char* url :
       {"", "localhost", "http://h/", "ws:///", "ws:h", "ws://h:0", "ws://h:65536", "ws://u:p@h/",
        "ws://h/#f", "ws://h/a b", "ws://h/\r\n", "ws://unix:80"}) {
    EXPECT_THROW(parse_websocket_url(url), std::invalid_argument) << url;
  }
}

}  // namespace
}  // namespace evco::http::detail
