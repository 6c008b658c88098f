#pragma once

#include <evco/evco.h>
#include <evco/net/http/http.h>
#include <evco/runtime/testing/gtest.h>

#include <exception>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

namespace evco::test {

/// A response that has been read to its end, or to its failure.
struct ReceivedResponse {
  /// Returns "(none)" if there is no such field.
  std::string get_header(std::string_view name) const;

  int status = 0;
  http::Headers headers{};
  std::string body{};
  http::Headers trailers{};
  bool is_truncated = false;
};

/// Reads one HTTP/1.1 response.
Task<ReceivedResponse> read_response(Stream& stream, http::Method method = http::Method::kGet);

/// Reads the body of `response`.
Task<ReceivedResponse> receive_response(http::Response response);

/// Serves one in-memory connection as a task of the runtime, and returns the client's end.
Stream connect_in_memory(const http::Handler& handler, http::ServerOptions options = {});

/// A wire protocol, for tests that do not depend on one.
struct HttpProtocol {
  const char* name;
  /// Serves `request` on a new connection, and returns when the server's side has ended.
  Task<ReceivedResponse> (*fetch)(http::Handler handler, http::Request request,
                                  http::ServerOptions options);
};

std::vector<HttpProtocol> get_http_protocols();

/// Collects the messages that reach `on_error`. Only for tests on one thread.
struct ErrorLog {
  http::ServerOptions create_options();

  std::vector<std::string> messages;
};

/// Responds with the request's body.
Task<http::Response> echo_body(http::Request& request);

/// Returns the status of the Error that `function` throws, or 0.
int get_error_status(const std::function<void()>& function);

}  // namespace evco::test
