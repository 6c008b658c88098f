#pragma once

#include <evco/net/http/message/body.h>
#include <evco/net/http/message/cookie.h>
#include <evco/net/http/message/error.h>
#include <evco/net/http/message/event_writer.h>
#include <evco/net/http/message/headers.h>
#include <evco/net/http/message/status.h>
#include <evco/net/stream/stream.h>
#include <evco/runtime/base/buffer_slice.h>
#include <evco/runtime/base/descriptor.h>
#include <evco/runtime/task/task.h>

#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <string_view>
#include <utility>

namespace evco::http {

/// A status, header fields and a body.
///
///   Response response = Response::json(R"({"id": 7})", Status::kCreated);
///   response.headers.set("Location", "/users/7");
///
/// The server adds Date and the fields that frame the body. A Content-Length field declares the
/// size of a streamed body; one that differs from the body's size is an error.
///
/// Thread safety: one thread at a time.
class Response {
 public:
  /// Takes over the connection after `upgrade`.
  using UpgradeCallback = std::function<Task<>(Stream)>;

  /// The default Content-Type of files and streamed bodies.
  static constexpr std::string_view kBinaryContentType = "application/octet-stream";

  Response() = default;
  /// Has the given status, and the given fields and body if any.
  explicit Response(int status_code) noexcept : status(status_code) {}
  Response(int status_code, Headers fields, Body content = {}) noexcept
      : status(status_code), headers(std::move(fields)), body_(std::move(content)) {}

  /// These take a string of any kind, and set Content-Type. evco does not check JSON or HTML.
  static Response text(BufferSlice content, int status_code = kOk);
  /// As `text`, for HTML.
  static Response html(BufferSlice content, int status_code = kOk);
  /// As `text`, for JSON.
  static Response json(BufferSlice content, int status_code = kOk);

  /// Throws: std::invalid_argument if `location` has a control character such as CR, LF or NUL, or
  /// if `status_code` is not from 300 to 399.
  static Response redirect(std::string_view location, int status_code = kFound);

  /// Returns what the server sends for `error`: its message below 500, or else the reason phrase.
  static Response from_error(const Error& error);

  /// Opens a regular file on the blocking pool, and takes its Content-Type from the extension.
  /// `path` is trusted: do not build it from a request.
  ///
  /// Throws: Error(404) if there is no such regular file; std::system_error for other failures.
  static Task<Response> file(std::filesystem::path path);

  /// Sends `count` bytes of an open file from `offset`; see `Body::from_file`.
  static Response file(Descriptor descriptor, std::uint64_t offset, std::uint64_t count,
                       std::string_view content_type = kBinaryContentType);

  /// Sends the head, and then what `producer(BodyWriter&)` writes. The producer runs after the
  /// handler has returned, so it must not refer to the handler's local variables. A disconnect
  /// cancels it. If it throws, the client sees a truncated body.
  template <TaskFunction<BodyWriter&> Producer>
  static Response stream(Producer producer, std::string_view content_type = kBinaryContentType) {
    return {kOk, {{"Content-Type", content_type}}, Body::from_producer(std::move(producer))};
  }

  /// Like `stream`, for the server-sent events of `producer(EventWriter&)`. A drain cancels the
  /// producer and ends the body cleanly.
  ///
  /// Throws: std::invalid_argument if the heartbeat interval is zero.
  template <TaskFunction<EventWriter&> Producer>
  static Response event_stream(Producer producer, EventStreamOptions options = {}) {
    return create_event_stream(detail::erase_task_function<EventWriter&>(std::move(producer)),
                               options);
  }

  /// Sends 101 and passes the connection to `callback(Stream)`, with any input that followed the
  /// request. HTTP's timeouts no longer apply, and `Stream::draining` reports a drain. A request
  /// that did not offer `protocol` in its Upgrade field gets 426 instead.
  template <TaskFunction<Stream> Callback>
  static Response upgrade(std::string_view protocol, Callback callback) {
    Response response(kSwitchingProtocols, {{"Upgrade", protocol}});
    response.upgrade_callback_ =
        std::make_unique<UpgradeCallback>(detail::erase_task_function<Stream>(std::move(callback)));
    return response;
  }

  /// Adds a Set-Cookie field.
  ///
  /// Throws: as `format_cookie`.
  void set_cookie(std::string_view name, std::string_view value, const CookieOptions& options = {});

  /// Returns the content.
  Body& body() noexcept { return body_; }
  const Body& body() const noexcept { return body_; }

  /// Returns null unless this response came from `upgrade`.
  const UpgradeCallback* get_upgrade_callback() const noexcept { return upgrade_callback_.get(); }

  /// The status code.
  int status = kOk;
  /// The header fields.
  Headers headers;

 private:
  Response(std::string_view valid_content_type, BufferSlice&& content, int status_code);

  static Response create_event_stream(std::function<Task<>(EventWriter&)> producer,
                                      EventStreamOptions options);

  Body body_;
  std::unique_ptr<UpgradeCallback> upgrade_callback_;
};

}  // namespace evco::http
