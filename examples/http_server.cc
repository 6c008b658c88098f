#include <evco/evco.h>
#include <evco/examples/app.h>
#include <evco/examples/tls_flags.h>
#include <evco/net/http/http.h>

#include <chrono>
#include <cmath>
#include <cstdint>
#include <format>
#include <nlohmann/json.hpp>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

namespace {

namespace http = evco::http;

http::Response greet_world(http::Request& /*request*/) {
  return http::Response::text("Hello, World!");
}

http::Response greet_name(http::Request& request) {
  return http::Response::text(std::format("Hello, {}!", request.get_path_parameter("name")));
}

evco::Task<http::Response> echo_body(http::Request& request) {
  const std::string body = co_await request.body().read_all();
  co_return http::Response(http::kOk, {{"Content-Type", http::Response::kBinaryContentType}}, body);
}

http::Response stream_ticks(http::Request& /*request*/) {
  return http::Response::event_stream([](http::EventWriter& events) -> evco::Task<> {
    for (std::uint64_t tick = 0;; ++tick) {
      co_await events.send(std::to_string(tick));
      co_await evco::sleep_for(std::chrono::seconds(1));
    }
  });
}

evco::Task<> echo_messages(http::WebSocket& socket) {
  while (const auto message = co_await socket.receive()) co_await socket.send(*message);
}

http::Response open_websocket(http::Request& request) {
  return http::upgrade_websocket(request, echo_messages);
}

/// Answers `{"numbers": [1, 2.5]}` with `{"sum": 3.5}`.
evco::Task<http::Response> sum_numbers(http::Request& request) {
  constexpr std::size_t kMaxJsonBytes = 64 * 1024;
  const std::string text = co_await request.body().read_all(kMaxJsonBytes);
  const auto input = nlohmann::json::parse(text, nullptr, /*allow_exceptions=*/false);
  const auto numbers = input.find("numbers");
  if (numbers == input.end() || !numbers->is_array())
    throw http::Error(http::kBadRequest,
                      "the body must be a JSON object with an array \"numbers\"");
  double sum = 0;
  for (const nlohmann::json& number : *numbers) {
    if (!number.is_number()) {
      throw http::Error(http::kBadRequest,
                        std::format("\"numbers\" has an element of type {}", number.type_name()));
    }
    sum += number.get<double>();
  }
  if (!std::isfinite(sum)) throw http::Error(http::kUnprocessableContent, "the sum overflows");
  co_return http::Response::json(nlohmann::json({{"sum", sum}}).dump());
}

}  // namespace

int main(int argc, char** argv) {
  std::optional<std::string> root;
  examples::App app{.description = "Serves HTTP.", .default_port = 8080};
  app.flags.push_back({"--root", "DIRECTORY", "Serves the files of this directory at /static/.",
                       [&root](std::string_view value) { root = value; }});
  examples::TlsFlags tls;
  tls.add_to(app);

  const auto make_service = [&](evco::Listener listener, evco::ServerOptions options) {
    http::Router router;
    router.get("/", greet_world)
        .get("/hello/{name}", greet_name)
        .post("/echo", echo_body)
        .get("/events", stream_ticks)
        .get("/ws", open_websocket)
        .post("/sum", sum_numbers);
    if (root) router.mount("/static", http::serve_directory(*root));
    tls.load_context();
    options.rebalance = true;
    return http::serve(std::move(listener), router,
                       {.tls = tls.get_context(), .server = std::move(options)});
  };
  return examples::run_app(argc, argv, app, make_service);
}
