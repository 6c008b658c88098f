#include <evco/net/http/message/error.h>
#include <evco/net/http/server/detail/connection.h>
#include <evco/net/http/server/detail/response_plan.h>
#include <evco/net/http/server/detail/service.h>
#include <evco/net/http/server/server.h>

#include <memory>
#include <utility>

namespace evco::http {

evco::Server create_server(Listener listener, const Handler& handler, ServerOptions options) {
  auto service = std::make_unique<const detail::Service>(handler, std::move(options));
  evco::ServerOptions server_options = service->options.server;
  // Not a coroutine: `run_connection` must be the server's handler for rebalancing to apply.
  auto connection_handler = [service = std::move(service)](Stream& stream) {
    return detail::run_connection(stream, *service);
  };
  return {std::move(listener), std::move(connection_handler), std::move(server_options)};
}

Task<> serve(Listener listener, const Handler& handler, ServerOptions options) {
  return create_server(std::move(listener), handler, std::move(options)).run();
}

Task<> serve_connection(Stream stream, Handler handler, ServerOptions options) {
  const detail::Service service(handler, std::move(options));
  co_await detail::run_connection(stream, service);
}

Task<Response> call_handler(Handler handler, Request request) {
  const auto call = std::make_shared<std::pair<Handler, Request>>(handler, std::move(request));
  const Method method = call->second.get_method();
  Response response;
  try {
    HandlerResult result = call->first.start(call->second);
    response = co_await std::move(result).to_task();
  } catch (const Error& error) {
    if (error.get_status() >= kInternalServerError) throw;
    response = Response::from_error(error);
  }
  if (!detail::plan_response(method, response).has_body) response.body() = {};
  response.body().retain_owner(call);
  co_return response;
}

}  // namespace evco::http
