#include <evco/net/http/http1/body_decoder.h>
#include <evco/net/http/http1/serializer.h>
#include <evco/net/http/server/detail/proxy_protocol.h>

#include <algorithm>
#include <string>

#include <evco/tests/net/http/support.h>

namespace evco::http::http1 {
namespace {

using namespace std::literals;
using test::get_error_status;

MessageFraming parse_response_framing(std::string_view head, Method method = Method::kGet) {
  HeadParser parser(MessageKind::kResponse, {});
  EXPECT_TRUE(parser.parse(head));
  return get_response_framing(parser.copy_headers(), parser.get_version(), parser.get_status(),
                              method);
}

/// Decodes `input`, which arrives `step` bytes at a time. Returns "data|trailer|rest".
std::string decode_chunked(std::string_view input, std::size_t step) {
  BodyDecoder decoder(MessageKind::kRequest, {.kind = BodyFraming::Kind::kChunked},
                      {.max_bytes = 100});
  std::string data;
  std::size_t offset = 0;
  for (std::size_t size = 0; !decoder.is_complete();) {
    offset += decoder.parse_framing(input.substr(offset, size - offset));
    const std::size_t count = std::min<std::uint64_t>(decoder.get_data_size(), size - offset);
    if (count != 0) {
      data += input.substr(offset, count);
      decoder.consume_data(count);
      offset += count;
    } else if (size == input.size()) {
      decoder.finish_input();
    } else {
      size = std::min(size + step, input.size());
    }
  }
  return std::format("{}|{}|{}", data, decoder.take_trailers().get("sum").value_or(""),
                     input.substr(offset));
}

TEST(HeadParser, ByteAtATimeParsesAsOnePiece) {
  const std::string head = "\r\nPUT /a?b HTTP/1.0\r\nName: \t two words \r\nEmpty:\r\n\r\n";
  HeadParser parser(MessageKind::kRequest, {});
  for (std::size_t size = 0; size < head.size(); ++size)
    ASSERT_FALSE(parser.parse(head.substr(0, size)));
  const std::string input = head + "next";
  ASSERT_TRUE(parser.parse(input));
  EXPECT_EQ(parser.get_size(), head.size());
  EXPECT_EQ(parser.get_method_name(), "PUT");
  EXPECT_EQ(parser.get_target(), "/a?b");
  EXPECT_EQ(parser.get_version(), Version::kHttp10);
  EXPECT_EQ(parser.copy_headers().get("name"), "two words");
  EXPECT_EQ(parser.copy_headers().get("empty"), "");
}

TEST(HeadParser, ScannedBytesAreNotScannedAgain) {
  for (std::string input :
       {"GET /aaaaaaaa"s, "GET / HTTP/1.1\r\naaaaaaaa"s, "GET / HTTP/1.1\r\nName: aaaaaaaa"s}) {
    HeadParser parser(MessageKind::kRequest, {});
    ASSERT_FALSE(parser.parse(input));
    input.back() = '\0';  // A second scan would reject this.
    EXPECT_FALSE(parser.parse(input + "a"));
  }
}

TEST(HeadParser, ControlCharacterAtAnyIndexOfValueIsRejected) {
  for (int byte = 0; byte < 256; ++byte) {
    for (const std::size_t index : {0, 14, 15, 16, 39}) {
      std::string value(40, 'v');
      value[index] = static_cast<char>(byte);
      const int status = get_error_status([&] {
        HeadParser(MessageKind::kRequest, {}).parse("GET / HTTP/1.1\r\nA:" + value + "\r\n\r\n");
      });
      ASSERT_EQ(status, (byte < 32 && byte != '\t') || byte == 127 ? 400 : 0)
          << byte << " at " << index;
    }
  }
}

TEST(HeadParser, HeadOfExactlyTheLimitIsAccepted) {
  const std::string_view head = "GET / HTTP/1.1\r\nA: b\r\n\r\n";
  EXPECT_TRUE(HeadParser(MessageKind::kRequest, {24, 1}).parse(head));
  EXPECT_EQ(get_error_status([&] { HeadParser(MessageKind::kRequest, {23, 1}).parse(head); }), 431);
}

TEST(ResponseFraming, FollowsStatusMethodAndFields) {
  EXPECT_EQ(parse_response_framing("HTTP/1.1 200 OK\r\nContent-Length: 5\r\n\r\n").body.length, 5);
  EXPECT_TRUE(parse_response_framing("HTTP/1.1 200\r\nContent-Length: 5\r\n\r\n", Method::kHead)
                  .body.is_empty());
  EXPECT_TRUE(parse_response_framing("HTTP/1.1 304 \r\nContent-Length: 5\r\n\r\n").body.is_empty());
  EXPECT_FALSE(parse_response_framing("HTTP/1.0 200 OK\r\nContent-Length: 0\r\n\r\n").keeps_alive);
  const MessageFraming framing = parse_response_framing("HTTP/1.1 200 OK\r\n\r\n");
  EXPECT_EQ(framing.body.kind, BodyFraming::Kind::kUntilClose);
  EXPECT_FALSE(framing.keeps_alive);
}

TEST(ResponseFraming, MalformedResponseIs502) {
  for (const std::string_view head :
       {"HTTP/1.1 20 OK\r\n\r\n", "HTTP/1.1 2000\r\n\r\n", "HTTP/1.1 -20 OK\r\n\r\n",
        "ICY 200 OK\r\n\r\n",
        "HTTP/1.1 200 OK\r\nContent-Length: 1\r\nTransfer-Encoding: chunked\r\n\r\n"}) {
    EXPECT_EQ(get_error_status([&] { parse_response_framing(head); }), 502) << head;
  }
}

TEST(BodyDecoder, AnySplitDecodesAlike) {
  const std::string_view input = "3\r\none\r\n00A ;a=\"b\"\r\n0123456789\r\n0\r\nSum: 7\r\n\r\nGET";
  for (std::size_t step = 1; step <= input.size(); ++step)
    EXPECT_EQ(decode_chunked(input, step), "one0123456789|7|GET") << step;
}

TEST(BodyDecoder, MalformedChunkIs400) {
  for (const std::string& start :
       {"\r\n"s, "-1\r\na\r\n"s, "0x1\r\na\r\n"s, " 1\r\na\r\n"s, "1 \r\na\r\n"s, "1\na\r\n"s,
        "1\r\nab\r\n"s, "1\r\na\n"s, "1;a\nb\r\na\r\n"s, "10000000000000001\r\na\r\n"s,
        "1;" + std::string(101, 'e') + "\r\na\r\n", "0\r\nA : b\r\n"s, "9\r\n"s}) {
    EXPECT_EQ(get_error_status([&] { decode_chunked(start + "0\r\n\r\n", 1); }), 400) << start;
  }
}

TEST(BodyDecoder, ManySmallChunksStayWithinTheOverheadLimit) {
  std::string input;
  for (int index = 0; index < 500; ++index) input += "00000001\r\na\r\n";
  EXPECT_EQ(decode_chunked(input + "0\r\n\r\n", 64), std::string(500, 'a') + "||");
}

TEST(Serializer, FramingFieldsInHeadersAreReplaced) {
  const Headers headers = {{"Date", "then"},
                           {"transfer-encoding", "chunked"},
                           {"Content-Length", "9"},
                           {"Connection", "x"}};
  Serializer serializer;
  EXPECT_EQ(
      serializer.format_response_head(
          404, headers, {.content_length = 2, .connection = ConnectionOption::kClose}),
      "HTTP/1.1 404 Not Found\r\nDate: then\r\nContent-Length: 2\r\nConnection: close\r\n\r\n");
  EXPECT_EQ(serializer.format_request_head("PUT", "/a", {{"Host", "h"}}, {.is_chunked = true}),
            "PUT /a HTTP/1.1\r\nHost: h\r\nTransfer-Encoding: chunked\r\n\r\n");
  EXPECT_THROW(serializer.format_request_head("GET", "/a\r\nb", {}, {}), std::invalid_argument);
  EXPECT_EQ(ChunkHeader(UINT64_MAX).get_text(), "ffffffffffffffff\r\n");
}

TEST(ProxyHeader, BothVersionsParseOnlyWhenComplete) {
  const std::string signature = "\r\n\r\n\0\r\nQUIT\n"s;
  const std::pair<std::string, Address> cases[] = {
      {"PROXY TCP4 192.0.2.1 192.0.2.2 1000 80\r\n", "192.0.2.1:1000"},
      {"PROXY TCP6 2001:db8::1 2001:db8::2 1000 80\r\n", "[2001:db8::1]:1000"},
      {"PROXY UNKNOWN\r\n", Address()},
      {signature + "\x21\x11\0\x0f\xc0\0\2\1\xc0\0\2\2\x03\xe8\0\x50\4\0\0"s, "192.0.2.1:1000"},
      {signature + "\x20\0\0\0"s, Address()}};
  for (const auto& [text, source] : cases) {
    for (std::size_t size = 0; size < text.size(); ++size)
      EXPECT_FALSE(detail::parse_proxy_header(text.substr(0, size)));
    const detail::ProxyHeader header = detail::parse_proxy_header(text + "GET").value();
    EXPECT_EQ(header.size, text.size());
    EXPECT_EQ(header.source, source);
  }
  for (const std::string& text :
       {"G"s, "PROXY TCP4 localhost 192.0.2.2 1 2\r\n"s, "PROXY TCP4 ::1 ::1 1 2\r\n"s,
        "PROXY TCP4 192.0.2.1 192.0.2.2 1 65536\r\n"s, "PROXY " + std::string(101, 'a'),
        signature + "\x21\x11\0\1a"s, signature + "\x31\x11\0\0"s}) {
    EXPECT_THROW(detail::parse_proxy_header(text), std::runtime_error) << text;
  }
}

}  // namespace
}  // namespace evco::http::http1
