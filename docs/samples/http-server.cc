#include <evco/evco.h>
#include <evco/net/http/http.h>

#include <chrono>
#include <format>
#include <string>
#include <string_view>
#include <utility>

namespace http_server {

using namespace std::chrono_literals;
namespace http = evco::http;

evco::Task<> store(std::string_view bytes);
void enqueue_log_line(std::string_view line);
bool is_valid_token(std::string_view token);
evco::Task<http::Response> get_user(http::Request& request);

// [service]
void run_service() {
  http::Router router;
  router.get("/hello/{name}", [](http::Request& request) {
    return http::Response::text(std::format("Hello, {}!", request.get_path_parameter("name")));
  });
  router.post("/echo", [](http::Request& request) -> evco::Task<http::Response> {
    co_return http::Response::text(co_await request.body().read_all());
  });
  evco::Runtime runtime;
  runtime.block_on(evco::until_signal(http::serve(evco::Listener::bind("127.0.0.1:8080"), router)));
}
// [/service]

// [upload]
evco::Task<http::Response> store_upload(http::Request& request) {
  while (const auto bytes = co_await request.body().read_some()) co_await store(*bytes);
  co_return http::Response(http::Status::kCreated);
}
// [/upload]

// [events]
http::Response stream_ticks(http::Request& /*request*/) {
  return http::Response::event_stream([](http::EventWriter& events) -> evco::Task<> {
    for (int tick = 0;; ++tick) {
      co_await events.send(std::to_string(tick), {.name = "tick"});
      co_await evco::sleep_for(1s);
    }
  });
}
// [/events]

// [middleware]
http::HandlerResult require_token(http::Request& request, const http::Handler& next) {
  if (!is_valid_token(request.get_cookie("token").value_or(""))) return http::Response(403);
  return next.start(request);
}

evco::Task<http::Response> forbid_caching(http::Request& request, const http::Handler& next) {
  http::Response response = co_await next(request);
  response.headers.set("Cache-Control", "no-store");
  co_return response;
}

http::Router create_router() {
  http::Router api;
  api.use(require_token).use(forbid_caching).get("/users/{id}", get_user);
  return http::Router().get("/ticks", stream_ticks).mount("/api", api);
}
// [/middleware]

// [included]
void add_middleware(http::Router& router) {
  router.use(http::AccessLogMiddleware(enqueue_log_line))
      .use(http::CorsMiddleware({.allowed_origins = {"https://app.example.com"}}))
      .use(http::GzipMiddleware())
      .use(http::TimeoutMiddleware(10s));
}
// [/included]

// [directory]
void add_static_files(http::Router& router) {
  router.mount("/static", http::serve_directory("/srv/www"));
}
// [/directory]

// [forms]
evco::Task<http::Response> post_comment(http::Request& request) {
  const http::Parameters form = co_await http::read_form(request);
  co_await store(form.get("comment").value_or(""));
  co_return http::Response::redirect("/comments", http::Status::kSeeOther);
}

evco::Task<http::Response> store_files(http::Request& request) {
  http::MultipartReader reader(request);
  while (auto part = co_await reader.read_part()) {
    if (!part->file_name) continue;
    while (const auto bytes = co_await part->body.read_some()) co_await store(*bytes);
  }
  co_return http::Response(http::Status::kCreated);
}
// [/forms]

// [tls]
evco::Task<> serve_https(const http::Router& router) {
  const auto context =
      evco::tls::Context::server({.certificate_file = "cert.pem", .key_file = "key.pem"});
  return http::serve(evco::Listener::bind("[::]:8443"), router,
                     {.tls = context, .server = {.rebalance = true}});
}
// [/tls]

// [test]
evco::Task<std::string> fetch_user() {
  http::Request request(http::Method::kGet, "/api/users/7", {{"Cookie", "token=abc"}});
  http::Response response = co_await http::call_handler(create_router(), std::move(request));
  co_return co_await response.body().read_all();
}
// [/test]

}  // namespace http_server
