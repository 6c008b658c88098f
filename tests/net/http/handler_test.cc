// What a handler sees and causes, in every wire protocol.

#include <stdexcept>
#include <string>

#include <evco/tests/net/http/support.h>
#include <evco/tests/net/support.h>

namespace evco::http {
namespace {

using namespace std::literals;

class HandlerTest : public ::testing::TestWithParam<test::HttpProtocol> {
 protected:
  Task<test::ReceivedResponse> fetch(const Handler& handler, Method method = Method::kGet,
                                     Body body = {}) {
    return GetParam().fetch(handler, Request(method, "/", {}, std::move(body)),
                            errors_.create_options());
  }

  test::ErrorLog errors_;
};

INSTANTIATE_TEST_SUITE_P(, HandlerTest, ::testing::ValuesIn(test::get_http_protocols()),
                         [](const auto& info) { return info.param.name; });

#define HANDLER_TEST(mode, name)                                                 \
  struct name##Body : HandlerTest {                                              \
    Task<> run_body();                                                           \
    void TestBody() override {}                                                  \
  };                                                                             \
  TEST_P(HandlerTest, name) {                                                    \
    name##Body body;                                                             \
    testing::run_test(testing::Mode::mode, [&body] { return body.run_body(); }); \
  }                                                                              \
  Task<> name##Body::run_body()

/// Returns a handler that streams `text` in a body of `declared_size`.
Handler create_sized_stream_handler(std::string_view text, const char* declared_size) {
  return [=](Request& /*request*/) {
    Response response = Response::stream([text](BodyWriter& writer) { return writer.write(text); });
    response.headers.set("Content-Length", declared_size);
    return response;
  };
}

HANDLER_TEST(kVirtualTime, RequestPartsReachTheHandler) {
  Router router;
  router.add_route("PURGE", "/{name}", [](Request& request) {
    Response response = Response::json(
        std::format("{} {} {} {}", request.get_method_name(), request.get_path_parameter("name"),
                    request.get_query_parameter("q").value(), request.get_cookie("c").value()),
        kCreated);
    response.set_cookie("a", "1");
    response.set_cookie("b", "2");
    return response;
  });
  Request request("PURGE", "/a%20b?q=1+2", {{"Cookie", "c=3"}});
  const auto response =
      co_await GetParam().fetch(router, std::move(request), errors_.create_options());
  EXPECT_EQ(response.status, 201);
  EXPECT_EQ(response.body, "PURGE a b 1 2 3");
  EXPECT_EQ(response.get_header("content-type"), "application/json");
  EXPECT_EQ(response.headers.get_all("set-cookie").size(), 2);
  EXPECT_TRUE(response.get_header("date").ends_with(" GMT"));
}

HANDLER_TEST(kVirtualTime, BodiesOfAnySizeAreEchoed) {
  for (const std::size_t size : {0, 1, 16'384, 16'385, 1'000'000}) {
    const std::string_view payload = test::get_test_payload(size);
    EXPECT_TRUE((co_await fetch(test::echo_body, Method::kPost, payload)).body == payload) << size;
  }
}

HANDLER_TEST(kVirtualTime, RequestBodyStreamsIntoTheResponseWithTrailers) {
  const std::string_view payload = test::get_test_payload(1'000'000);
  Body upload = Body::from_producer([payload](BodyWriter& writer) -> Task<> {
    co_await writer.write(payload);
    writer.trailers.add("Sum", "7");
  });
  const auto forward_body = [](Request& request) {
    return Response(kOk, {}, std::move(request.body()));
  };
  const auto response = co_await fetch(forward_body, Method::kPost, std::move(upload));
  EXPECT_TRUE(response.body == payload);
  EXPECT_EQ(response.trailers.get("sum"), "7");
}

HANDLER_TEST(kRealTime, BodyCanBeReadOnAnotherLoop) {
  const auto handler = [](Request& request) {
    return run_on(test::get_loop(1), test::echo_body(request));
  };
  const std::string_view payload = test::get_test_payload(300'000);
  EXPECT_TRUE((co_await fetch(handler, Method::kPost, payload)).body == payload);
}

HANDLER_TEST(kVirtualTime, BodyPastTheLimitIs413) {
  const auto handler = [](Request& request) -> Task<Response> {
    co_return Response::text(co_await request.body().read_all(4));
  };
  const auto write_five = [](BodyWriter& writer) { return writer.write("12345"); };
  EXPECT_EQ((co_await fetch(handler, Method::kPost, "1234")).status, 200);
  EXPECT_EQ((co_await fetch(handler, Method::kPost, "12345")).status, 413);
  EXPECT_EQ((co_await fetch(handler, Method::kPost, Body::from_producer(write_five))).status, 413);
  EXPECT_TRUE(errors_.messages.empty());
}

HANDLER_TEST(kVirtualTime, ExceptionIs500WithNoDetails) {
  const auto plain = [](Request& /*request*/) -> Response { throw std::runtime_error("secret"); };
  const auto coroutine = [](Request& /*request*/) -> Task<Response> {
    co_await sleep_for(1s);
    throw Error(500, "secret");
  };
  EXPECT_EQ((co_await fetch(plain)).body, "Internal Server Error");
  const auto response = co_await fetch(coroutine);
  EXPECT_EQ(response.status, 500);
  EXPECT_EQ(response.body, "Internal Server Error");
  EXPECT_EQ(errors_.messages, std::vector<std::string>(2, "secret"));
}

HANDLER_TEST(kVirtualTime, ClientErrorIsSentAndNotReported) {
  const auto response =
      co_await fetch([](Request& /*request*/) -> Response { throw Error(404, "no such user"); });
  EXPECT_EQ(response.status, 404);
  EXPECT_EQ(response.body, "no such user");
  EXPECT_TRUE(errors_.messages.empty());
}

HANDLER_TEST(kVirtualTime, CancellationOfAnotherTaskIs500) {
  const auto response = co_await fetch([](Request& /*request*/) -> Task<Response> {
    JoinHandle<> task = spawn(sleep_for(1h));
    task.cancel();
    co_await task;
    co_return Response();
  });
  EXPECT_EQ(response.status, 500);
  EXPECT_EQ(errors_.messages.size(), 1);
}

HANDLER_TEST(kVirtualTime, InvalidResponseIs500) {
  const auto wrong_length = [](Request& /*request*/) {
    return Response(kOk, {{"Content-Length", "3"}}, "four");
  };
  EXPECT_EQ((co_await fetch(wrong_length)).status, 500);
  for (const int status : {0, 100, 101, 600}) {
    EXPECT_EQ((co_await fetch([status](Request& /*request*/) { return Response(status); })).status,
              500);
  }
  EXPECT_EQ(errors_.messages.size(), 5);
}

HANDLER_TEST(kVirtualTime, ProducerFailureTruncatesTheBody) {
  const auto response = co_await fetch([](Request& /*request*/) {
    return Response::stream([](BodyWriter& writer) -> Task<> {
      co_await writer.write("start");
      throw std::runtime_error("failed");
    });
  });
  EXPECT_EQ(response.status, 200);
  EXPECT_TRUE(response.is_truncated);
  EXPECT_EQ(errors_.messages, std::vector<std::string>(1, "failed"));
}

HANDLER_TEST(kVirtualTime, StreamOfOtherThanTheDeclaredSizeIsAnError) {
  EXPECT_EQ((co_await fetch(create_sized_stream_handler("four", "4"))).body, "four");
  EXPECT_TRUE((co_await fetch(create_sized_stream_handler("four", "5"))).is_truncated);
  EXPECT_TRUE((co_await fetch(create_sized_stream_handler("four", "3"))).is_truncated);
  EXPECT_EQ(errors_.messages.size(), 2);
}

HANDLER_TEST(kVirtualTime, EventDataKeepsLineBreaksAndNamesRefuseThem) {
  const auto response = co_await fetch([](Request& /*request*/) {
    return Response::event_stream([](EventWriter& events) -> Task<> {
      for (const std::string& text : {"a\nb"s, "a\rb"s, "a\0b"s}) {
        EXPECT_THROW(static_cast<void>(events.send("", {.name = text})), std::invalid_argument);
        EXPECT_THROW(static_cast<void>(events.send("", {.id = text})), std::invalid_argument);
      }
      co_await events.send("a\n\nevent: b\r\nc\rd", {.name = "n", .id = "1", .retry_delay = 2s});
      co_await sleep_for(20s);
    });
  });
  EXPECT_EQ(
      response.body,
      "event: n\nid: 1\nretry: 2000\ndata: a\ndata: \ndata: event: b\ndata: c\ndata: d\n\n:\n\n");
  EXPECT_EQ(response.get_header("content-type"), "text/event-stream");
  EXPECT_FALSE(response.is_truncated);
}

HANDLER_TEST(kRealTime, FileRangeIsSentAndShortFileIsAnError) {
  const std::string_view payload = test::get_test_payload(200'000);
  const auto create_handler = [payload](std::uint64_t count) {
    return [payload, count](Request& /*request*/) {
      return Response::file(test::create_temporary_file(payload), 10, count);
    };
  };
  EXPECT_TRUE((co_await fetch(create_handler(150'000))).body == payload.substr(10, 150'000));
  EXPECT_FALSE(co_await as_result(
      (co_await call_handler(create_handler(200'000), Request(Method::kGet, "/")))
          .body()
          .read_all()));
  EXPECT_EQ((co_await fetch([](Request& /*request*/) {
              return Response::file(::testing::TempDir());
            })).status,
            404);
}

HANDLER_TEST(kVirtualTime, BodyKeptPastItsResponseFailsInsteadOfEnding) {
  Body kept;
  const auto handler = [&kept](Request& request) {
    kept = std::move(request.body());
    return Response();
  };
  EXPECT_EQ((co_await fetch(handler, Method::kPost, test::get_test_payload(20'000))).status, 200);
  EXPECT_EQ(CO_ERROR_OF(kept.read_some()), Errc::closed);
}

}  // namespace
}  // namespace evco::http
