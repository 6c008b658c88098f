#pragma once

#include <evco/net/http/handler/handler.h>
#include <evco/net/http/message/error.h>
#include <evco/net/http/server/options.h>

#include <exception>

namespace evco::http::detail {

/// The immutable state that all connections of a server share, in every HTTP version.
struct Service {
  /// Throws: std::invalid_argument for invalid options.
  Service(const Handler& request_handler, ServerOptions server_options);

  /// Passes `error` to `on_error`, unless it is an Error below 500.
  void report_failure(const std::exception_ptr& error, const Address& peer) const noexcept;

  /// Reports a handler's exception, and returns the response for it.
  Response handle_failure(const std::exception_ptr& error, const Address& peer) const;

  Handler handler;
  ServerOptions options;  // The effective `on_error` is `options.server.on_error`.
};

/// For a Cancelled that escaped a handler or a producer. Throws Cancelled if the calling task is
/// cancelled. Otherwise it came from awaiting another task, and this returns an error to report.
Task<std::exception_ptr> convert_cancellation();

}  // namespace evco::http::detail
