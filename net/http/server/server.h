#pragma once

#include <evco/net/http/handler/handler.h>
#include <evco/net/http/server/options.h>
#include <evco/net/server/listener.h>
#include <evco/net/server/server.h>
#include <evco/net/stream/stream.h>
#include <evco/runtime/task/task.h>

namespace evco::http {

/// Serves HTTP until the task is cancelled, as `until_signal` does.
///
///   runtime.block_on(until_signal(http::serve(Listener::bind("127.0.0.1:8080"), router)));
///
/// Throws: std::invalid_argument if a limit or a timeout in `options` is zero.
/// Cancellation: drains, and then throws Cancelled.
Task<> serve(Listener listener, const Handler& handler, ServerOptions options = {});

/// Returns the Server that `serve` would run, for its `drain`, `abort` and `local_address`.
///
/// Throws: as `serve`.
evco::Server create_server(Listener listener, const Handler& handler, ServerOptions options = {});

/// Serves one connection until it ends, such as one end of `Stream::pair()`. The stream must be
/// new, or live on the caller's loop. Of `options.server`, only `on_error` and `read_timeout`
/// apply.
///
/// Throws: as `serve`; the stream's errors; what an upgrade callback throws.
/// Cancellation: cancels the handler and closes the connection.
Task<> serve_connection(Stream stream, Handler handler, ServerOptions options = {});

/// Calls `handler` with no connection, for a test. As on a server, an Error below 500 becomes a
/// response, and a response to HEAD has no body. The response's body keeps `request` alive.
///
///   Response response = co_await call_handler(router, Request(Method::kGet, "/hello/Ada"));
///
/// Throws: any other exception of the handler; std::logic_error for an invalid response.
Task<Response> call_handler(Handler handler, Request request);

}  // namespace evco::http
