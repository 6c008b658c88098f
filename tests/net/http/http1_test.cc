// The bytes of HTTP/1.1, on an in-memory connection with virtual time.

#include <stdexcept>
#include <string>

#include <evco/tests/net/http/support.h>
#include <evco/tests/net/support.h>

namespace evco::http {
namespace {

using namespace std::literals;
using test::connect_in_memory;
using test::read_response;

constexpr std::string_view kGetRequest = "GET /next HTTP/1.1\r\nHost: h\r\n\r\n";
constexpr std::string_view kPostHead = "POST / HTTP/1.1\r\nHost: h\r\n";

Response respond_with_target(Request& request) { return Response::text(request.get_target()); }

Task<> expect_rejection(std::string request, int expected_status) {
  Stream client = connect_in_memory(test::echo_body);
  co_await client.write(request, kGetRequest);
  const auto response = co_await read_response(client);
  EXPECT_EQ(response.status, expected_status) << request.substr(0, 200);
  EXPECT_EQ(response.get_header("connection"), "close") << request.substr(0, 200);
  EXPECT_EQ(co_await test::read_all(client), "");
}

EVCO_TEST(Http1, AmbiguousFramingIs400AndCloses) {
  const std::vector<std::string> endings = {
      "Content-Length: 5\r\nTransfer-Encoding: chunked\r\n\r\n0\r\n\r\n",
      "Content-Length: 1\r\nContent-Length: 2\r\n\r\nab",
      "Content-Length: 1, 2\r\n\r\nab",
      "Content-Length: +1\r\n\r\na",
      "Content-Length: -1\r\n\r\n",
      "Content-Length:\r\n\r\n",
      "Content-Length: 18446744073709551616\r\n\r\n",
      "Content-Length : 1\r\n\r\na",
      "A: b\rContent-Length: 1\r\n\r\na",
      "A: b\nContent-Length: 1\r\n\r\na",
      "A: b\r\n folded\r\n\r\n",
      ": b\r\n\r\n",
      "Host: other\r\n\r\n",
      "Transfer-Encoding: chunked, gzip\r\n\r\n",
      "Transfer-Encoding: chunked\r\nTransfer-Encoding: chunked\r\n\r\n0\r\n\r\n",
      "Transfer-Encoding:\r\n\r\n",
      "Transfer-Encoding: chunked\r\n\r\n10000000000000000\r\n\r\n",
  };
  for (const std::string& ending : endings)
    co_await expect_rejection(std::string(kPostHead) + ending, 400);
  co_await expect_rejection("GET / HTTP/1.1\r\n\r\n", 400);
  co_await expect_rejection("GET / HTTP/1.1\r\nHost: a/b\r\n\r\n", 400);
  co_await expect_rejection("GET  / HTTP/1.1\r\nHost: h\r\n\r\n", 400);
  co_await expect_rejection("GET /\r\n", 400);
  co_await expect_rejection("POST / HTTP/1.0\r\nTransfer-Encoding: chunked\r\n\r\n0\r\n\r\n", 400);
}

EVCO_TEST(Http1, UnsupportedFeaturesGetTheirStatus) {
  co_await expect_rejection("GET / HTTP/3.0\r\nHost: h\r\n\r\n", 505);
  co_await expect_rejection("CONNECT h:1 HTTP/1.1\r\nHost: h\r\n\r\n", 501);
  co_await expect_rejection(std::string(kPostHead) + "Transfer-Encoding: gzip, chunked\r\n\r\n",
                            501);
  co_await expect_rejection(std::string(kPostHead) + "Expect: more\r\n\r\n", 417);
}

EVCO_TEST(Http1, DefaultSizeLimitsRejectWithoutWaiting) {
  const Clock::time_point start = Clock::now();
  co_await expect_rejection("GET /" + std::string(65'536, 'a'), 414);
  co_await expect_rejection(std::string(kPostHead) + "A: " + std::string(65'536, 'a'), 431);
  std::string head(kPostHead);
  for (int index = 0; index < 256; ++index) head += "A: b\r\n";
  co_await expect_rejection(head, 431);
  co_await expect_rejection(std::string(kPostHead) + "Content-Length: 16777217\r\n\r\n", 413);
  EXPECT_LT(Clock::now() - start, 1s);
}

EVCO_TEST(Http1, WhatRealClientsSendWorks) {
  Stream client = connect_in_memory([](Request& request) {
    return Response::text(std::format("{} {} {} {}", request.get_header("Host").value_or("-"),
                                      request.get_path(),
                                      request.get_query_parameter("q").value_or("-"),
                                      request.get_cookie("c").value_or("").size()));
  });
  const std::string cookie(30'720, 'c');
  co_await client.write("GET http://a:1/x HTTP/1.1\r\nhOsT: b\r\n\r\n",
                        "\r\nGET /?q=é HTTP/1.1\r\nHOST:b\r\ncookie: c=", cookie, "\r\n\r\n",
                        "GET / HTTP/1.0\r\nConnection: Keep-Alive\r\n\r\n",
                        "GET /last HTTP/1.0\r\n\r\n");
  EXPECT_EQ((co_await read_response(client)).body, "a:1 /x - 0");
  EXPECT_EQ((co_await read_response(client)).body, "b / é 30720");
  EXPECT_EQ((co_await read_response(client)).get_header("connection"), "keep-alive");
  EXPECT_EQ((co_await read_response(client)).body, "- /last - 0");
  EXPECT_EQ(co_await test::read_all(client), "");
}

EVCO_TEST(Http1, RequestsThatArriveAByteAtATimeAreServed) {
  Stream client = connect_in_memory(test::echo_body);
  const std::string request =
      std::string(kPostHead) +
      "Transfer-Encoding: Chunked\r\n\r\n2;e\r\nab\r\n1\r\nc\r\n0\r\nA: b\r\n\r\n\r\n";
  for (int index = 0; index < 2; ++index) {
    for (const char& byte : request) {
      co_await client.write(std::string_view(&byte, 1));
      co_await sleep_for(1ms);
    }
    EXPECT_EQ((co_await read_response(client)).body, "abc");
  }
}

EVCO_TEST(Http1, ContinueIsSentOnlyIfTheBodyIsRead) {
  Router router;
  router.post("/", test::echo_body).put("/", [](Request& request) {
    return Response(kOk, {}, std::move(request.body()));
  });
  Stream client = connect_in_memory(router);
  constexpr std::string_view kHeadEnd =
      " / HTTP/1.1\r\nHost: h\r\nExpect: 100-Continue\r\nContent-Length: 2\r\n\r\n";
  for (const char* method : {"POST", "PUT"}) {
    co_await client.write(method, kHeadEnd);
    CO_ASSERT_EQ((co_await read_response(client)).status, 100);
    co_await client.write("ab");
    EXPECT_EQ((co_await read_response(client)).body, "ab");
  }
  co_await client.write("PATCH", kHeadEnd);
  const auto response = co_await read_response(client);
  EXPECT_EQ(response.status, 405);
  EXPECT_EQ(response.get_header("connection"), "close");
}

EVCO_TEST(Http1, IgnoredBodyIsNeverParsedAsARequest) {
  const std::string inner = "GET /inner HTTP/1.1\r\nHost: h\r\n\r\n";
  const std::string padded = inner + std::string(20'000, ' ');
  Stream client = connect_in_memory(respond_with_target);
  co_await client.write(
      std::format("{0}Content-Length: {1}\r\n\r\n{2}{0}Content-Length: "
                  "{3}\r\n\r\n{4}{0}Transfer-Encoding: chunked\r\n\r\n{1:x}\r\n{2}\r\n0\r\n\r\n",
                  kPostHead, inner.size(), inner, padded.size(), padded),
      kGetRequest);
  for (const char* target : {"/", "/", "/", "/next"})
    EXPECT_EQ((co_await read_response(client)).body, target);

  co_await client.write(kPostHead, "Content-Length: 1000000\r\n\r\n", inner);
  EXPECT_EQ((co_await read_response(client)).get_header("connection"), "close");
  EXPECT_EQ(co_await test::read_all(client), "");
}

EVCO_TEST(Http1, HeadAnd204And304HaveNoBody) {
  Stream client = connect_in_memory([](Request& request) {
    return Response::text("body", std::stoi(std::string(request.get_query())));
  });
  co_await client.write(
      "HEAD /?200 HTTP/1.1\r\nHost: h\r\n\r\nGET /?204 HTTP/1.1\r\nHost: h\r\n\r\nGET /?304 "
      "HTTP/1.1\r\nHost: h\r\n\r\n");
  co_await client.shutdown_write();
  EXPECT_EQ((co_await read_response(client, Method::kHead)).get_header("content-length"), "4");
  EXPECT_EQ((co_await read_response(client)).get_header("content-length"), "(none)");
  EXPECT_EQ((co_await read_response(client)).status, 304);
  EXPECT_EQ(co_await test::read_all(client), "");
}

EVCO_TEST(Http1, TruncatedRequestBodyIs400) {
  Stream client = connect_in_memory(test::echo_body);
  co_await client.write(kPostHead, "Content-Length: 5\r\n\r\nabc");
  co_await client.shutdown_write();
  EXPECT_EQ((co_await read_response(client)).status, 400);
}

EVCO_TEST(Http1, SlowHeadIs408After30Seconds) {
  Stream client = connect_in_memory(respond_with_target);
  const Clock::time_point start = Clock::now();
  for (const char* part : {"GET /", "a", "b"}) {
    co_await client.write(part);
    co_await sleep_for(9s);
  }
  EXPECT_EQ((co_await read_response(client)).status, 408);
  EXPECT_EQ(co_await test::read_all(client), "");
  EXPECT_EQ((Clock::now() - start) / 1s, 30);
}

EVCO_TEST(Http1, StalledBodyIs408After60Seconds) {
  Stream client = connect_in_memory(test::echo_body, {.keep_alive_timeout = 1s});
  co_await client.write(kPostHead, "Content-Length: 5\r\n\r\na");
  co_await sleep_for(59s);
  co_await client.write("b");
  const Clock::time_point start = Clock::now();
  EXPECT_EQ((co_await read_response(client)).status, 408);
  EXPECT_EQ((Clock::now() - start) / 1s, 60);
}

EVCO_TEST(Http1, IdleConnectionsCloseAtTheirTimeouts) {
  Stream silent_client = connect_in_memory(respond_with_target);
  Clock::time_point start = Clock::now();
  EXPECT_EQ(co_await test::read_all(silent_client), "");
  EXPECT_EQ((Clock::now() - start) / 1s, 30);

  Stream client = connect_in_memory([](Request& /*request*/) -> Task<Response> {
    co_await sleep_for(1h);
    co_return Response();
  });
  co_await client.write(kGetRequest, "\r\n");
  EXPECT_EQ((co_await read_response(client)).status, 200);
  start = Clock::now();
  EXPECT_EQ(co_await test::read_all(client), "");
  EXPECT_EQ((Clock::now() - start) / 1s, 75);
}

EVCO_TEST(Http1, StreamToHttp10ClientEndsByClosingAndFailsByReset) {
  for (const bool should_fail : {false, true}) {
    const auto handler = [should_fail](Request& /*request*/) {
      return Response::stream([should_fail](BodyWriter& writer) -> Task<> {
        co_await writer.write("data");
        co_await sleep_for(1s);
        if (should_fail) throw Error(400);
      });
    };
    Stream client = connect_in_memory(handler);
    co_await client.write("GET / HTTP/1.0\r\nConnection: keep-alive\r\n\r\n");
    const auto response = co_await read_response(client);
    EXPECT_EQ(response.body, "data");
    EXPECT_EQ(response.is_truncated, should_fail);
  }
}

EVCO_TEST(Http1, ProducerWaitsForASlowClient) {
  std::size_t written_size = 0;
  Stream client = connect_in_memory([&written_size](Request& /*request*/) {
    return Response::stream([&written_size](BodyWriter& writer) -> Task<> {
      for (; written_size < 4 * test::kMiB; written_size += 1000)
        co_await writer.write(test::get_test_payload(1000));
    });
  });
  co_await client.write(kGetRequest);
  co_await sleep_for(1s);
  EXPECT_LT(written_size, 256 * test::kKiB);
  EXPECT_GE((co_await read_response(client)).body.size(), 4 * test::kMiB);
}

EVCO_TEST(Http1, UpgradePassesBufferedInputAndHasNoIdleTimeout) {
  Stream client = connect_in_memory([](Request& request) {
    return Response::upgrade("lines", [&request](Stream stream) -> Task<> {
      while (const auto line = co_await stream.read_line())
        co_await stream.write(request.get_path(), *line, "\n");
    });
  });
  co_await client.write(
      kGetRequest,
      "GET /up HTTP/1.1\r\nHost: h\r\nConnection: Upgrade\r\nUpgrade: lines\r\n\r\n1\n");
  EXPECT_EQ((co_await read_response(client)).status, 426);
  const auto response = co_await read_response(client);
  EXPECT_EQ(response.status, 101);
  EXPECT_EQ(response.get_header("connection"), "Upgrade");
  co_await sleep_for(1h);
  co_await client.write("2\n");
  co_await test::expect_bytes(client, "/up1\n/up2\n");
}

}  // namespace
}  // namespace evco::http
