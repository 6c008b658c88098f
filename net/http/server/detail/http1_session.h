#pragma once

#include <evco/net/http/http1/framing.h>
#include <evco/net/http/http1/head_parser.h>
#include <evco/net/http/http1/serializer.h>
#include <evco/net/http/http1/stream_body_writer.h>
#include <evco/net/http/server/detail/connection.h>
#include <evco/net/http/server/detail/request_body_source.h>

#include <cstddef>
#include <cstdint>
#include <exception>
#include <memory>
#include <optional>
#include <string_view>

namespace evco::http::detail {

/// The state of an HTTP/1.1 connection while it has input. It lives in one coroutine frame, on the
/// stream's loop, and is destroyed whenever the connection becomes idle.
///
/// Protocol, for each request:
/// 1. Parse the head. A body that has arrived whole is copied; any other gets a source.
/// 2. Call the handler. A plain handler with an in-memory body needs no other coroutine.
/// 3. While a coroutine handler or a producer waits, `watch_for_disconnect` runs beside it. It
///    never reads, so the handler is the stream's only reader.
/// 4. Write the response, and then discard the rest of the body, close, or upgrade.
///
/// Unless it says otherwise, a `Task<bool>` here returns false if the connection has ended.
class Http1Session {
 public:
  /// Serves requests until no input is buffered.
  static Task<bool> serve_buffered_requests(Connection& connection);

  Http1Session(const Http1Session&) = delete;
  ~Http1Session() { end_request(); }

 private:
  explicit Http1Session(Connection& connection) noexcept;

  Task<bool> read_head();
  void begin_request();
  HandlerResult start_handler();
  Task<bool> await_handler(HandlerResult& result);
  std::string_view prepare_response(Response& response);
  void check_upgrade(const Response& response) const;
  bool can_keep_alive(const Response& response);
  Task<bool> send_streamed_response(std::string_view head, Response& response);
  Task<bool> finish_request(Response& response);
  Task<> discard_body();
  void end_request() noexcept;

  Task<> reject_request(std::exception_ptr error);
  Task<> close_with_unread_input();
  Task<bool> watch_for_disconnect(const bool& is_work_done);
  bool has_request_stream_failed() const noexcept;

  Connection& connection_;
  Stream& stream_;
  const Service& service_;
  http1::HeadParser parser_;
  http1::Serializer serializer_;

  // The current request.
  std::optional<Request> request_;
  std::shared_ptr<RequestBodySource> body_source_;  // Null if the body was copied.
  Method method_ = Method::kGet;
  Version version_ = Version::kHttp11;
  http1::BodyFraming response_framing_;
  bool keeps_alive_ = true;
  bool has_response_body_ = false;
  bool must_send_continue_ = false;
  bool is_response_started_ = false;  // If so before the head, only `kResponsePrefix` has gone.
};

}  // namespace evco::http::detail
