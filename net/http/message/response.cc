#include <evco/net/http/message/content_type.h>
#include <evco/net/http/message/error.h>
#include <evco/net/http/message/response.h>
#include <evco/runtime/base/errors.h>
#include <evco/runtime/control/sleep.h>
#include <evco/runtime/control/when_any.h>
#include <evco/runtime/pool/blocking.h>
#include <fcntl.h>
#include <sys/stat.h>

#include <cerrno>
#include <format>
#include <stdexcept>

namespace evco::http {
namespace {

Response open_file_response(const std::filesystem::path& path) {
  if (path.native().contains('\0')) throw Error(kNotFound);
  // O_NONBLOCK: opening a FIFO would otherwise wait for a writer.
  Descriptor file(::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY));
  if (!file && (errno == ENOENT || errno == ENOTDIR)) throw Error(kNotFound);
  struct stat status = {};
  if (!file || ::fstat(file.get(), &status) != 0) {
    const int error = errno;
    throw std::system_error(error, std::system_category(), "Response::file: open " + path.native());
  }
  if (!S_ISREG(status.st_mode)) throw Error(kNotFound);
  return Response::file(std::move(file), 0, static_cast<std::uint64_t>(status.st_size),
                        get_content_type(path.native()));
}

Task<> send_heartbeats(EventWriter& events, Delay interval) {
  for (;;) {
    co_await sleep_for(interval);
    co_await events.send_comment("");
  }
}

}  // namespace

// Inlined, so that the copies of the field have constant sizes.
[[gnu::always_inline]] inline Response::Response(std::string_view valid_content_type,
                                                 BufferSlice&& content, int status_code)
    : status(status_code), body_(std::move(content)) {
  headers.append_field("Content-Type", valid_content_type);
}

Response Response::text(BufferSlice content, int status_code) {
  return {"text/plain; charset=utf-8", std::move(content), status_code};
}

Response Response::html(BufferSlice content, int status_code) {
  return {"text/html; charset=utf-8", std::move(content), status_code};
}

Response Response::json(BufferSlice content, int status_code) {
  return {"application/json", std::move(content), status_code};
}

Response Response::redirect(std::string_view location, int status_code) {
  if (status_code < 300 || status_code > 399) {
    throw std::invalid_argument(
        std::format("Response::redirect: status_code ({}) must be from 300 to 399", status_code));
  }
  return {status_code, {{"Location", location}}};
}

Response Response::from_error(const Error& error) {
  const int status = error.get_status();
  Response response =
      text(status < kInternalServerError ? error.what() : get_reason_phrase(status), status);
  response.headers.add("X-Content-Type-Options", "nosniff");  // The message may quote the request.
  return response;
}

Task<Response> Response::file(std::filesystem::path path) {
  co_return co_await run_blocking(open_file_response, std::move(path));
}

Response Response::file(Descriptor descriptor, std::uint64_t offset, std::uint64_t count,
                        std::string_view content_type) {
  return {
      kOk,
      {{"Content-Type", content_type}},
      Body::from_file(std::make_shared<const Descriptor>(std::move(descriptor)), offset, count)};
}

Response Response::create_event_stream(std::function<Task<>(EventWriter&)> producer,
                                       EventStreamOptions options) {
  if (options.heartbeat_interval.length() == Clock::duration::zero()) {
    throw std::invalid_argument("Response::event_stream: heartbeat_interval must be positive");
  }
  Response response = stream(
      [producer = std::move(producer), options](BodyWriter& writer) -> Task<> {
        EventWriter events(writer);
        co_await when_any(producer(events), send_heartbeats(events, options.heartbeat_interval),
                          writer.wait_for_drain());
      },
      "text/event-stream");
  response.headers.add("Cache-Control", "no-cache");
  response.headers.add("X-Accel-Buffering", "no");  // nginx otherwise delays the events.
  return response;
}

void Response::set_cookie(std::string_view name, std::string_view value,
                          const CookieOptions& options) {
  headers.add("Set-Cookie", format_cookie(name, value, options));
}

}  // namespace evco::http
