#include <stdexcept>
#include <string>

#include <evco/tests/net/http/support.h>

namespace evco::http {
namespace {

/// Responds with `label` and the path parameters.
Handler create_labeled_handler(std::string label) {
  return [label = std::move(label)](const Request& request) {
    std::string text = label;
    for (const auto& [name, value] : request.get_path_parameters())
      text += std::format(" {}={}", name, value);
    return Response::text(text);
  };
}

/// Returns the body of a 200, and otherwise the status and Allow.
Task<std::string> route_request(Handler handler, std::string_view target,
                                std::string_view method_name = "GET") {
  Response response = co_await call_handler(handler, Request(method_name, target));
  if (response.status == kOk) co_return co_await response.body().read_all();
  co_return std::format("{} {}", response.status, response.headers.get("Allow").value_or(""));
}

auto create_tagging_middleware(const char* tag) {
  return [tag](Request& request, const Handler& next) {
    return next.start(request).modify_response(
        [tag](Response& response) { response.headers.add("Tag", tag); });
  };
}

EVCO_TEST(Router, MostSpecificPatternWinsWithBacktracking) {
  Router router;
  router.get("/{all...}", create_labeled_handler("rest"))
      .get("/users/{id}/posts/{post}", create_labeled_handler("post"))
      .get("/users/{name}", create_labeled_handler("user"))
      .get("/users/me", create_labeled_handler("me"))
      .get("/", create_labeled_handler("root"));
  EXPECT_EQ(co_await route_request(router, "/"), "root");
  EXPECT_EQ(co_await route_request(router, "/users/%6de?x"), "me");
  EXPECT_EQ(co_await route_request(router, "/users/a%2Fb%20%2541"), "user name=a/b %41");
  EXPECT_EQ(co_await route_request(router, "/users/me/posts/7"), "post id=me post=7");
  EXPECT_EQ(co_await route_request(router, "/users/"), "rest all=users/");
  EXPECT_EQ(co_await route_request(router, "/users/me/"), "rest all=users/me/");
}

EVCO_TEST(Router, UnroutedRequestsGet404Or405OrOptions) {
  Router router;
  router.get("/a", create_labeled_handler("get"))
      .del("/{name}", create_labeled_handler("delete"))
      .add_route("PURGE", "/a", create_labeled_handler("purge"));
  EXPECT_EQ(co_await route_request(router, "/a/b"), "404 ");
  EXPECT_EQ(co_await route_request(router, "/a", "DELETE"), "delete name=a");
  EXPECT_EQ(co_await route_request(router, "/a", "PURGE"), "purge");
  EXPECT_EQ(co_await route_request(router, "/a", "HEAD"), "");
  EXPECT_EQ(co_await route_request(router, "/a", "LOCK"), "405 DELETE, GET, HEAD, OPTIONS, PURGE");
  EXPECT_EQ(co_await route_request(router, "/b", "OPTIONS"), "204 DELETE, OPTIONS");
  EXPECT_EQ(co_await route_request(router, "*", "OPTIONS"), "204 ");
}

EVCO_TEST(Router, MountedHandlersGetTheUnmatchedPath) {
  const auto show_path = [](Request& request) {
    return Response::text(request.get_unmatched_path());
  };
  Router inner;
  inner.get("/", create_labeled_handler("index"))
      .get("/{id}", create_labeled_handler("item"))
      .mount("/files/", show_path);
  Router outer;
  outer.mount("/teams/{team}", inner)
      .get("/static/{path...}", show_path)
      .mount("/", create_labeled_handler("fallback"));
  EXPECT_EQ(co_await route_request(outer, "/teams/x"), "index team=x");
  EXPECT_EQ(co_await route_request(outer, "/teams/x/7"), "item team=x id=7");
  EXPECT_EQ(co_await route_request(outer, "/teams/x/7", "PUT"), "405 GET, HEAD, OPTIONS");
  EXPECT_EQ(co_await route_request(outer, "/teams/x/files/a/b"), "/a/b");
  EXPECT_EQ(co_await route_request(outer, "/teams/x/files"), "");
  EXPECT_EQ(co_await route_request(outer, "/static/a%2f"), "/a%2F");
  EXPECT_EQ(co_await route_request(outer, "/static"), "fallback");
}

EVCO_TEST(Router, MiddlewareNestsInOrderAndCoversUnroutedRequests) {
  Router router;
  router.use(create_tagging_middleware("outer"))
      .use(create_tagging_middleware("inner"))
      .post("/", test::echo_body);
  for (const char* target : {"/", "/missing"}) {
    const Response response = co_await call_handler(router, Request(Method::kPost, target));
    EXPECT_EQ(response.headers.get_all("Tag"), std::vector<BufferSlice>({"inner", "outer"}));
  }
}

EVCO_TEST(Router, MiddlewareCanRouteARequestTwice) {
  Router router;
  router.get("/a/{id}", create_labeled_handler("a"))
      .use([](Request& request, const Handler& next) -> Task<Response> {
        co_await next(request);
        co_return co_await next(request);
      });
  EXPECT_EQ(co_await route_request(router, "/a/1"), "a id=1");
}

EVCO_TEST(Router, CopyIsIndependentOfTheOriginal) {
  Router original;
  original.use(create_tagging_middleware("tag"));
  Router copy = original;
  copy.get("/", create_labeled_handler("copy"));
  EXPECT_EQ(co_await route_request(original, "/"), "404 ");
  original = Router();
  EXPECT_EQ(co_await route_request(copy, "/"), "copy");
}

EVCO_TEST(Router, EachOfAThousandRoutesIsFound) {
  Router router;
  for (int index = 0; index < 1000; ++index)
    router.get(std::format("/r{}/x", index), create_labeled_handler(std::to_string(index)));
  for (int index = 0; index < 1000; ++index) {
    const std::string target = std::format("/r{}/x", index);
    CO_ASSERT_EQ(co_await route_request(router, target), std::to_string(index));
  }
}

TEST(Router, MalformedOrDuplicateRouteIsRefused) {
  Router router;
  router.get("/a/{id}", test::echo_body);
  for (const char* pattern : {"", "a", "/a/{other}", "/{}", "/{...}", "/x{id}", "/{id", "/{a...}/b",
                              "/{a}/{a}", "/a?b", "/%"}) {
    EXPECT_THROW(router.get(pattern, test::echo_body), std::invalid_argument) << pattern;
  }
  EXPECT_THROW(router.mount("/{a...}", test::echo_body), std::invalid_argument);
}

EVCO_TEST(CallHandler, HandlerOutlivesTheProducerOfADroppedResponse) {
  std::weak_ptr<int> weak_state;
  bool is_alive_after_cancellation = false;
  const auto producer = [&](BodyWriter& writer) -> Task<> {
    co_await writer.write("first");
    try {
      co_await sleep_for(Delay::forever());
    } catch (const Cancelled&) {
      is_alive_after_cancellation = !weak_state.expired();
    }
  };
  {
    const auto state = std::make_shared<int>();
    weak_state = state;
    const Handler handler = [state, &producer](Request& /*request*/) {
      return Response::stream(producer);
    };
    Response response = co_await call_handler(handler, Request(Method::kGet, "/"));
    co_await response.body().read_some();
  }
  co_await sleep_for(std::chrono::seconds(1));
  EXPECT_TRUE(is_alive_after_cancellation);
  EXPECT_TRUE(weak_state.expired());
}

}  // namespace
}  // namespace evco::http
