#include <evco/tests/net/http/support.h>
#include <evco/tests/net/support.h>
#include <gmock/gmock.h>
#include <zlib.h>

#include <stdexcept>
#include <string>
#include <vector>

namespace evco::http {
namespace {

using namespace std::literals;
using ::testing::EndsWith;

Task<test::ReceivedResponse> fetch_response(const Handler& handler, const Headers& headers,
                                            Method method = Method::kGet,
                                            ServerOptions options = {}) {
  return test::get_http_protocols().front().fetch(handler, Request(method, "/", headers),
                                                  std::move(options));
}

/// Sleeps for the seconds in the query, and fails as the path says.
Task<Response> respond_as_requested(Request& request) {
  if (const auto seconds = request.get_query_parameter("sleep"))
    co_await sleep_for(std::chrono::seconds(std::stoi(std::string(*seconds))));
  if (request.get_path() == "/missing") throw Error(kNotFound);
  if (request.get_path() == "/failure") throw std::runtime_error("failure");
  co_return Response::text("done");
}

EVCO_TEST(AccessLog, EveryOutcomeIsLogged) {
  std::vector<std::string> lines;
  const Handler handler = wrap_handler(
      respond_as_requested,
      AccessLogMiddleware([&lines](std::string_view line) { lines.emplace_back(line); }));
  for (const char* target : {"/?sleep=2", "/missing", "/failure", "/?sleep=9"}) {
    static_cast<void>(
        co_await as_result(with_timeout(5s, call_handler(handler, Request(Method::kGet, target)))));
  }
  EXPECT_THAT(lines, ::testing::ElementsAre(
                         EndsWith(R"( +0000] "GET /?sleep=2 HTTP/1.1" 200 4 "-" "-" 2.000)"),
                         EndsWith(R"("GET /missing HTTP/1.1" 404 - "-" "-" 0.000)"),
                         EndsWith(R"("GET /failure HTTP/1.1" 500 - "-" "-" 0.000)"),
                         EndsWith(R"("GET /?sleep=9 HTTP/1.1" 499 - "-" "-" 5.000)")));
}

EVCO_TEST(AccessLog, RequestTextCannotForgeALineOrAField) {
  std::string line;
  Router router;
  router.use(AccessLogMiddleware([&line](std::string_view text) { line = text; }));
  Request request(Method::kGet, "/%0A\"\xC2\x85", {{"User-Agent", "a\t\\\" 200"}});
  request.set_connection(
      std::make_shared<ConnectionInfo>(ConnectionInfo{.peer_address = Address("127.0.0.1:9")}));
  co_await call_handler(router, std::move(request));
  EXPECT_THAT(line, ::testing::StartsWith("127.0.0.1 - - ["));
  EXPECT_THAT(line,
              EndsWith(R"("GET /%0A\x22\xC2\x85 HTTP/1.1" 404 9 "-" "a\x09\x5C\x22 200" 0.000)"));
}

EVCO_TEST(TimeoutMiddleware, SlowHandlerGets503AndIsReported) {
  test::ErrorLog errors;
  const Handler handler = wrap_handler(respond_as_requested, TimeoutMiddleware(3s));
  Stream client = test::connect_in_memory(handler, errors.create_options());
  co_await client.write("GET /?sleep=4 HTTP/1.1\r\nHost: h\r\n\r\n",
                        "GET /?sleep=2 HTTP/1.1\r\nHost: h\r\n\r\n");
  EXPECT_EQ((co_await test::read_response(client)).status, 503);
  EXPECT_EQ((co_await test::read_response(client)).body, "done");
  EXPECT_THAT(errors.messages, ::testing::ElementsAre(EndsWith("did not return within 3000 ms")));
}

EVCO_TEST(Cors, OnlyAnAllowedOriginGetsTheFields) {
  const Handler handler =
      wrap_handler([](Request& /*request*/) -> Response { throw Error(kNotFound); },
                   CorsMiddleware({.allowed_origins = {"https://a.test"},
                                   .exposed_headers = {"ETag", "Link"},
                                   .allow_credentials = true}));
  Headers headers{{"Origin", "https://a.test"}};
  auto response = co_await fetch_response(handler, headers);
  EXPECT_EQ(response.status, 404);
  EXPECT_EQ(response.get_header("Access-Control-Allow-Origin"), "https://a.test");
  EXPECT_EQ(response.get_header("Access-Control-Allow-Credentials"), "true");
  EXPECT_EQ(response.get_header("Access-Control-Expose-Headers"), "ETag, Link");

  headers.add("Access-Control-Request-Method", "PUT");
  response = co_await fetch_response(handler, headers, Method::kOptions);
  EXPECT_EQ(response.status, 204);
  EXPECT_EQ(response.get_header("Access-Control-Allow-Headers"), "Authorization, Content-Type");
  EXPECT_EQ(response.get_header("Access-Control-Max-Age"), "600");

  headers.set("Origin", "https://a.test.b.test");
  EXPECT_EQ((co_await fetch_response(handler, headers, Method::kOptions)).status, 403);
  response = co_await fetch_response(handler, headers);
  EXPECT_EQ(response.get_header("Access-Control-Allow-Origin"), "(none)");
  EXPECT_EQ(response.get_header("Vary"), "Origin");
}

EVCO_TEST(Cors, WildcardResponseDoesNotVary) {
  const Handler handler =
      wrap_handler(respond_as_requested, CorsMiddleware({.allowed_origins = {"*"}}));
  const auto response = co_await fetch_response(handler, {});
  EXPECT_EQ(response.get_header("Access-Control-Allow-Origin"), "*");
  EXPECT_EQ(response.get_header("Vary"), "(none)");
}

TEST(Middleware, InvalidOptionsAreRejected) {
  for (const CorsOptions& options :
       {CorsOptions{.allowed_origins = {"*"}, .allow_credentials = true},
        CorsOptions{.allowed_origins = {"https://a.test/"}},
        CorsOptions{.allowed_origins = {"null"}},
        CorsOptions{.allowed_origins = {"https://*.test"}}, CorsOptions{.allowed_headers = {"a b"}},
        CorsOptions{.max_age = -1s}}) {
    EXPECT_THROW(CorsMiddleware{options}, std::invalid_argument);
  }
  EXPECT_THROW(GzipMiddleware({.level = 10}), std::invalid_argument);
  EXPECT_THROW(TimeoutMiddleware(0s), std::invalid_argument);
  EXPECT_THROW(AccessLogMiddleware(nullptr), std::invalid_argument);
}

/// Appends "(incomplete)" unless `input` is a whole gzip member with a correct checksum.
std::string decompress_gzip(std::string input) {
  std::string output(test::kMiB, '\0');
  z_stream stream{};
  EXPECT_EQ(inflateInit2(&stream, MAX_WBITS + 16), Z_OK);
  stream.next_in = reinterpret_cast<Bytef*>(input.data());
  stream.avail_in = static_cast<uInt>(input.size());
  stream.next_out = reinterpret_cast<Bytef*>(output.data());
  stream.avail_out = static_cast<uInt>(output.size());
  const bool is_complete = ::inflate(&stream, Z_SYNC_FLUSH) == Z_STREAM_END && stream.avail_in == 0;
  output.resize(stream.total_out);
  ::inflateEnd(&stream);
  return is_complete ? output : output + "(incomplete)";
}

Handler create_gzip_handler(Headers headers, std::string_view content, int status = kOk) {
  return wrap_handler([=](Request& /*request*/) { return Response(status, headers, content); },
                      GzipMiddleware());
}

Request create_gzip_request() { return {Method::kGet, "/", {{"Accept-Encoding", "gzip"}}}; }

EVCO_TEST(Gzip, BodyOfAnySizeRoundTrips) {
  const Headers accepted{{"Accept-Encoding", "br, GZIP;q=0.5"}};
  for (const std::size_t size : {1024, 32'768, 32'769, 300'000}) {
    const std::string_view content = test::get_test_payload(size);
    const Handler handler = create_gzip_handler({{"Content-Type", "application/ld+json"},
                                                 {"Content-Length", std::to_string(size)},
                                                 {"ETag", "\"1\""}},
                                                content);
    const auto response = co_await fetch_response(handler, accepted);
    EXPECT_TRUE(decompress_gzip(response.body) == content) << size;
    EXPECT_EQ(response.get_header("Content-Encoding"), "gzip");
    EXPECT_EQ(response.get_header("ETag"), "W/\"1\"");
  }
}

EVCO_TEST(Gzip, UnsuitableRequestOrResponseIsNotCompressed) {
  const std::string content(2000, 'a');
  const Headers text{{"Content-Type", "text/plain"}};
  for (const char* codings : {"", "br", "gzip;q=0.0", "*, gzip; q=0", "*;q=0"}) {
    const Headers headers{{"Accept-Encoding", codings}};
    const auto response = co_await fetch_response(create_gzip_handler(text, content), headers);
    EXPECT_EQ(response.body, content) << codings;
    EXPECT_EQ(response.get_header("Vary"), "Accept-Encoding");
  }
  const Headers accepted{{"Accept-Encoding", "*"}};
  EXPECT_LT((co_await fetch_response(create_gzip_handler(text, content), accepted)).body.size(),
            99);
  const std::vector<Handler> handlers{
      create_gzip_handler(text, "aaaa"),
      create_gzip_handler(text, content, kPartialContent),
      create_gzip_handler({{"Content-Type", "image/png"}}, content),
      create_gzip_handler({{"Content-Type", "text/event-stream"}}, content),
      create_gzip_handler({{"Content-Type", "text/css"}, {"Content-Encoding", "br"}}, content),
      create_gzip_handler({{"Content-Type", "text/css"}, {"Cache-Control", "no-transform"}},
                          content)};
  for (const Handler& handler : handlers)
    EXPECT_THAT((co_await fetch_response(handler, accepted)).body, ::testing::StartsWith("aaaa"));
}

EVCO_TEST(Gzip, NotModifiedRepeatsTheWeakTag) {
  const Handler handler = create_gzip_handler({{"ETag", "\"1\""}}, "", kNotModified);
  const Headers headers{{"Accept-Encoding", "gzip"}, {"If-None-Match", "W/\"1\""}};
  EXPECT_EQ((co_await fetch_response(handler, headers)).get_header("ETag"), "W/\"1\"");
}

template <TaskFunction<BodyWriter&> Producer>
Handler create_gzip_stream_handler(Producer producer) {
  return wrap_handler(
      [=](Request& /*request*/) { return Response::stream(producer, "text/plain"); },
      GzipMiddleware());
}

EVCO_TEST(Gzip, EachWriteArrivesBeforeTheProducerEnds) {
  Event release;
  const Handler handler = create_gzip_stream_handler([&release](BodyWriter& writer) -> Task<> {
    co_await writer.write("first");
    co_await release.wait();
    writer.trailers.add("Result", "ok");
  });
  Response response = co_await call_handler(handler, create_gzip_request());
  std::string received;
  while (decompress_gzip(received) != "first(incomplete)")
    received += (co_await with_timeout(1s, response.body().read_some())).value();
  release.set();
  received += co_await response.body().read_all();
  EXPECT_EQ(decompress_gzip(received), "first");
  EXPECT_TRUE(response.body().get_trailers().contains("Result"));
}

EVCO_TEST(Gzip, CancelledWriteLeavesNoBytesInTheBody) {
  std::string expected;
  const Handler handler = create_gzip_stream_handler([&expected](BodyWriter& writer) -> Task<> {
    for (int index = 0;; ++index) {
      const std::string text(100, static_cast<char>('a' + index));
      const bool is_written = co_await try_with_timeout(1s, writer.write(text));
      if (!is_written) co_await writer.write(text);
      expected += text;
      if (!is_written) co_return;
    }
  });
  Response response = co_await call_handler(handler, create_gzip_request());
  std::string received((co_await response.body().read_some()).value());
  co_await sleep_for(2s);
  received += co_await response.body().read_all();
  EXPECT_EQ(decompress_gzip(received), expected);
}

EVCO_TEST(Gzip, BodyShorterThanDeclaredIsTruncated) {
  test::ErrorLog errors;
  const Handler handler = wrap_handler(
      [](Request& /*request*/) {
        Response response = Response::stream(
            [](BodyWriter& writer) { return writer.write("short"); }, "text/plain");
        response.headers.add("Content-Length", "2000");
        return response;
      },
      GzipMiddleware());
  const Request request = create_gzip_request();
  const auto response =
      co_await fetch_response(handler, request.headers, Method::kGet, errors.create_options());
  EXPECT_TRUE(response.is_truncated);
  EXPECT_EQ(errors.messages.size(), 1);
}

}  // namespace
}  // namespace evco::http
