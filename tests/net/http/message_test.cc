#include <iterator>
#include <stdexcept>
#include <string>

#include <evco/tests/net/http/support.h>

namespace evco::http {
namespace {

using namespace std::literals;

static_assert(std::forward_iterator<Headers::Iterator>);

TEST(Headers, NamesMatchInAnyCase) {
  Headers headers = {{"Accept", "a"}, {"Vary", " x, Origin "}, {"ACCEPT", "b"}};
  EXPECT_EQ(headers.get("accept"), "a");
  EXPECT_EQ(headers.get_all("accept").size(), 2);
  EXPECT_TRUE(headers.contains_token("vary", "origin"));
  EXPECT_FALSE(headers.contains_token("vary", "orig"));
  headers.set("accept", "c");
  std::string text;
  for (const auto& [name, value] : headers) text += std::format("{}={};", name, value);
  EXPECT_EQ(text, "Vary=x, Origin;accept=c;");
  EXPECT_EQ(headers.remove("VARY"), 1);
  EXPECT_FALSE(headers.contains("Vary"));
}

TEST(Headers, ValuesAndCopiesSurviveChanges) {
  Headers headers = {{"A", "first"}};
  const BufferSlice value = headers.get("A").value();
  const Headers copy = headers;
  for (int index = 0; index < 1000; ++index) headers.set("A", std::to_string(index));
  EXPECT_LT(headers.get_text_size(), 256);
  for (int index = 0; index < 100; ++index) headers.add("B", headers.get_view(0).value);
  EXPECT_EQ(headers.get_view(100).value, "999");
  headers = {};
  EXPECT_EQ(value, "first");
  EXPECT_EQ(copy.get("A"), "first");
}

TEST(Response, LineBreakOrNulInFieldRedirectOrCookieIsRefused) {
  for (const std::string& text : {"a\rb"s, "a\nb"s, "a\0b"s}) {
    Response response;
    EXPECT_THROW(response.headers.add("A", text), std::invalid_argument);
    EXPECT_THROW(response.headers.set(text, "a"), std::invalid_argument);
    EXPECT_THROW(Response::redirect(text), std::invalid_argument);
    EXPECT_THROW(response.set_cookie("a", text), std::invalid_argument);
    EXPECT_THROW(response.set_cookie(text, "a"), std::invalid_argument);
    EXPECT_THROW(response.set_cookie("a", "b", {.path = text}), std::invalid_argument);
    EXPECT_TRUE(response.headers.empty());
  }
  EXPECT_THROW(format_cookie("a", "b; Domain=c"), std::invalid_argument);
  EXPECT_THROW(Response::redirect("/", 200), std::invalid_argument);
  EXPECT_THROW(throw Error(200), std::invalid_argument);
}

TEST(Cookie, FormatsAttributesAndParsesLists) {
  EXPECT_EQ(format_cookie("a", "b"), "a=b; Path=/; HttpOnly; SameSite=Lax");
  EXPECT_EQ(format_cookie(
                "a", "",
                {.domain = "d", .max_age = 0s, .http_only = false, .same_site = SameSite::kNone}),
            "a=; Path=/; Domain=d; Max-Age=0; Secure; SameSite=None");
  const Request request(Method::kGet, "/", {{"Cookie", "a=1; junk; b=\"x=y\""}, {"cookie", "c=3"}});
  EXPECT_EQ(request.get_cookie("b"), "x=y");
  EXPECT_EQ(request.get_cookie("c"), "3");
  EXPECT_EQ(request.get_cookies().size(), 3);
}

TEST(Request, PathIsDecodedAndNormalized) {
  const std::pair<std::string_view, std::string_view> cases[] = {
      {"/a/b.c?x=/../%zz", "/a/b.c"}, {"/%61%20b+", "/a b+"}, {"/a%2fb%252F", "/a%2Fb%252F"},
      {"/a/./b/../c", "/a/c"},        {"/../%2e%2E/a", "/a"}, {"/a/b/..", "/a/"},
      {"/a//.b", "/a//.b"},           {"http://h", "/"},      {"HTTPS://h:1?q", "/"},
      {"http://h/a?q", "/a"}};
  for (const auto& [target, path] : cases)
    EXPECT_EQ(Request(Method::kGet, target).get_path(), path) << target;
}

TEST(Request, MalformedTargetIs400) {
  for (const std::string_view target : {"", "a", "*", "/a b", "/a#b", "/?a\tb", "/%", "/%4g",
                                        "/%00", "ftp://h/", "http:///a", "http://u@h/"}) {
    EXPECT_EQ(test::get_error_status([&] { const Request request(Method::kGet, target); }), 400)
        << target;
  }
}

TEST(Request, QueryIsDecodedAndOutlivesTheRequest) {
  std::optional<Request> request(std::in_place, Method::kGet, "/?a=1+%2B2&&flag&a=%zz&%C3%A9==");
  const BufferSlice value = request->get_query_parameter("a").value();
  EXPECT_EQ(format_query(request->get_query_parameters()), "a=1%20%2B2&flag=&a=%25zz&%C3%A9=%3D");
  EXPECT_EQ(request->get_query_parameter("A"), std::nullopt);
  EXPECT_THROW(request->get_path_parameter("a"), std::out_of_range);
  request.reset();
  EXPECT_EQ(value, "1 +2");
}

TEST(Date, FormatsAsRfc9110) {
  EXPECT_EQ(format_date(std::chrono::sys_seconds(784111777s)), "Sun, 06 Nov 1994 08:49:37 GMT");
}

EVCO_TEST(Body, CancelledReadAllLosesNothing) {
  Body body = Body::from_producer([](BodyWriter& writer) -> Task<> {
    co_await writer.write("one ");
    co_await sleep_for(2s);
    co_await writer.write("two");
    writer.trailers.add("Sum", "7");
  });
  EXPECT_FALSE(co_await try_with_timeout(1s, body.read_all()));
  EXPECT_EQ(co_await body.read_all(), "one two");
  EXPECT_EQ(body.get_trailers().get("sum"), "7");
  EXPECT_FALSE(co_await body.read_some());
}

EVCO_TEST(Body, FailedProducerNeverLooksLikeAnEnd) {
  Body body =
      Body::from_producer([](BodyWriter& writer) -> Task<> { co_await writer.write("short"); }, 6);
  EXPECT_FALSE(co_await as_result(body.read_all()));
  EXPECT_FALSE(co_await as_result(body.read_some()));
}

EVCO_TEST(Body, DestructionCancelsItsProducer) {
  const auto token = std::make_shared<int>();
  Body body = Body::from_producer([token](BodyWriter& writer) -> Task<> {
    for (;;) co_await writer.write("more");
  });
  EXPECT_EQ(co_await body.read_some(), "more");
  body = {};
  co_await sleep_for(1ms);
  EXPECT_EQ(token.use_count(), 1);
}

EVCO_TEST(BodyWriter, ReturnedWriteOwnsItsTemporary) {
  Body body =
      Body::from_producer([](BodyWriter& writer) { return writer.write(std::string(100, 'a')); });
  const std::string content = co_await body.read_all();
  EXPECT_EQ(content, std::string(100, 'a'));
}

}  // namespace
}  // namespace evco::http
