#include <evco/net/http/message/error.h>
#include <evco/net/http/server/detail/grace_period.h>
#include <evco/net/http/server/detail/http1_session.h>
#include <evco/net/http/server/detail/response_plan.h>
#include <evco/runtime/control/timeout.h>
#include <evco/runtime/control/when_any.h>
#include <evco/runtime/task/result.h>

#include <algorithm>
#include <chrono>
#include <format>
#include <system_error>
#include <utility>

namespace evco::http::detail {
namespace {

/// An unread request body up to this size is discarded, and a larger one closes the connection.
constexpr std::uint64_t kMaxDiscardedBodyBytes = 256 * 1024;
/// A buffered body up to this size costs less to copy than a source does.
constexpr std::uint64_t kMaxCopiedBodyBytes = 16 * 1024;

http1::HeadLimits get_head_limits(const ServerOptions& options) noexcept {
  return {.max_bytes = options.max_head_bytes, .max_field_count = options.max_field_count};
}

Task<> compute_response(HandlerResult& result, bool& is_done) {
  result = co_await std::move(result).to_task();
  is_done = true;
}

Task<> write_response_body(http1::StreamBodyWriter& writer, Body& body, bool& is_done) {
  co_await writer.write_body(body);
  is_done = true;
}

Task<> discard_stream_input(Stream& stream) {
  while (co_await stream.next_request()) stream.consume(stream.buffered().size());
}

}  // namespace

Http1Session::Http1Session(Connection& connection) noexcept
    : connection_(connection),
      stream_(connection.stream),
      service_(connection.service),
      parser_(MessageKind::kRequest, get_head_limits(service_.options)) {}

Task<bool> Http1Session::serve_buffered_requests(Connection& connection) {
  Http1Session session(connection);
  Stream& stream = connection.stream;
  for (std::string_view input; !(input = stream.buffered()).empty(); session.end_request()) {
    if (input == "\r\n") [[unlikely]] {  // Some clients send this after a body.
      stream.consume(input.size());
      break;
    }
    std::exception_ptr error;
    try {
      if (!session.parser_.parse(input)) [[unlikely]] {
        if (!co_await session.read_head()) co_return false;
      }
      session.begin_request();
    } catch (const Error&) {
      error = std::current_exception();
    }
    if (error) [[unlikely]] {
      co_await session.reject_request(error);
      co_return false;
    }

    HandlerResult result = session.start_handler();
    if (result.get_ready_response() == nullptr) {
      if (!co_await session.await_handler(result)) co_return false;
    }
    Response& response = *result.get_ready_response();
    const std::string_view head = session.prepare_response(response);
    if (!session.has_response_body_) {
      co_await stream.write(head);
    } else if (const BufferSlice* const bytes = response.body().get_bytes()) {
      co_await stream.write(head, *bytes);
    } else if (!co_await session.send_streamed_response(head, response)) {
      co_return false;
    }
    if (session.body_source_ || !session.keeps_alive_ || response.status == kSwitchingProtocols) {
      if (!co_await session.finish_request(response)) co_return false;
    }
  }
  co_return true;
}

Task<bool> Http1Session::read_head() {
  connection_.disable_idle_timeout();
  const Delay timeout = service_.options.head_timeout;
  const Clock::time_point deadline = timeout.after(Clock::now());
  do {
    const std::optional<bool> has_input = co_await try_with_timeout(
        deadline - Clock::now(), stream_.fill(stream_.buffered().size() + 1));
    if (!has_input) {
      throw Error(kRequestTimeout, std::format("the head did not arrive within {} ms",
                                               timeout.length() / std::chrono::milliseconds(1)));
    }
    if (!*has_input) {
      if (stream_.buffered().find_first_not_of("\r\n") == std::string_view::npos) co_return false;
      throw Error(kBadRequest, "the connection ended before the end of the head");
    }
  } while (!parser_.parse(stream_.buffered()));
  co_return true;
}

void Http1Session::begin_request() {
  method_ = parse_method(parser_.get_method_name());
  version_ = parser_.get_version();
  Headers headers = parser_.copy_headers();
  const http1::MessageFraming framing = http1::get_request_framing(headers, version_);
  if (method_ == Method::kConnect) throw Error(kNotImplemented);
  Request& request =
      request_.emplace(parser_.get_method_name(), parser_.get_target(), std::move(headers));
  request.set_connection(connection_.info, version_);
  keeps_alive_ = framing.keeps_alive;
  stream_.consume(parser_.get_size());
  if (framing.body.is_empty()) return;

  const std::string_view input = stream_.buffered();
  if (framing.body.kind == http1::BodyFraming::Kind::kLength &&
      framing.body.length <= std::min<std::uint64_t>(input.size(), kMaxCopiedBodyBytes)) {
    request.body() = input.substr(0, framing.body.length);
    stream_.consume(framing.body.length);
    return;
  }
  connection_.disable_idle_timeout();
  body_source_ = std::allocate_shared<RequestBodySource>(BlockAllocator<char>(), stream_, framing,
                                                         get_head_limits(service_.options),
                                                         service_.options.body_timeout);
  request.body() = Body::from_source(body_source_);
}

HandlerResult Http1Session::start_handler() {
  try {
    return service_.handler.start(*request_);
  } catch (...) {
    return service_.handle_failure(std::current_exception(), connection_.info->peer_address);
  }
}

Task<bool> Http1Session::await_handler(HandlerResult& result) {
  std::exception_ptr error;
  try {
    bool is_done = false;
    const auto results =
        co_await when_any(compute_response(result, is_done), watch_for_disconnect(is_done));
    if (is_done) co_return true;
    if (std::get<1>(results).value_or(false)) co_return false;
  } catch (const Cancelled&) {
  } catch (...) {
    error = std::current_exception();
  }
  if (!error) error = co_await convert_cancellation();
  if (has_request_stream_failed()) co_return false;
  result = service_.handle_failure(error, connection_.info->peer_address);
  co_return true;
}

/// Returns the unsent part of the head. An invalid `response` is replaced with an error response.
std::string_view Http1Session::prepare_response(Response& response) {
  ResponsePlan plan;
  try {
    plan = plan_response(method_, response);
    if (response.status == kSwitchingProtocols) [[unlikely]]
      check_upgrade(response);
  } catch (const std::exception&) {
    Response replacement =
        service_.handle_failure(std::current_exception(), connection_.info->peer_address);
    if (replacement.status == kUpgradeRequired)
      replacement.headers.add("Upgrade", response.headers.get("Upgrade").value_or(""));
    response = std::move(replacement);
    plan = plan_response(method_, response);
  }
  has_response_body_ = plan.has_body;
  http1::FramingOptions options{.content_length = plan.content_length};
  response_framing_ = {.length = plan.content_length.value_or(0)};
  if (plan.has_body && !plan.content_length) {
    options.is_chunked = version_ != Version::kHttp10;
    response_framing_.kind = options.is_chunked ? http1::BodyFraming::Kind::kChunked
                                                : http1::BodyFraming::Kind::kUntilClose;
  }
  if (response.status != kSwitchingProtocols) {
    keeps_alive_ = can_keep_alive(response);
    if (!keeps_alive_) {
      options.connection = http1::ConnectionOption::kClose;
    } else if (version_ == Version::kHttp10) {
      options.connection = http1::ConnectionOption::kKeepAlive;
    }
  }
  std::string_view head =
      serializer_.format_response_head(response.status, response.headers, options);
  if (std::exchange(is_response_started_, true)) head.remove_prefix(http1::kResponsePrefix.size());
  return head;
}

void Http1Session::check_upgrade(const Response& response) const {
  const Headers& headers = request_->headers;
  if (version_ == Version::kHttp10 || !headers.contains_token("Connection", "upgrade") ||
      !headers.contains_token("Upgrade", response.headers.get("Upgrade").value_or(""))) {
    throw Error(kUpgradeRequired);
  }
  if (body_source_ && !body_source_->is_complete())
    throw Error(kBadRequest, "the upgrade request has an unread body");
}

bool Http1Session::can_keep_alive(const Response& response) {
  if (body_source_ && !body_source_->is_complete()) {
    // A streamed response may yet read the request's body, which needs 100 Continue to come first.
    const bool may_read_body =
        has_response_body_ && response.body().get_bytes() == nullptr && response.status < 300;
    const bool expects_continue = body_source_->take_continue_expectation();
    must_send_continue_ = expects_continue && may_read_body;
    const bool is_too_large = response.status == kContentTooLarge ||
                              body_source_->get_size().value_or(0) > kMaxDiscardedBodyBytes;
    if (body_source_->get_failure() || (!may_read_body && (expects_continue || is_too_large)))
      return false;
  }
  if (!keeps_alive_ || response_framing_.kind == http1::BodyFraming::Kind::kUntilClose ||
      response.headers.contains_token("Connection", "close")) {
    return false;
  }
  // A drain lets the pipelined requests that have arrived finish.
  const bool has_next_request =
      (!body_source_ || body_source_->is_complete()) && stream_.buffered().size() > 2;
  return has_next_request || !stream_.is_draining();
}

Task<bool> Http1Session::send_streamed_response(std::string_view head, Response& response) {
  if (std::exchange(must_send_continue_, false))
    co_await stream_.write(RequestBodySource::kContinueResponse);
  co_await stream_.write(head);
  http1::StreamBodyWriter writer(stream_, response_framing_);
  std::exception_ptr error;
  try {
    bool is_done = false;
    const auto results = co_await when_any(write_response_body(writer, response.body(), is_done),
                                           watch_for_disconnect(is_done));
    if (is_done) co_return true;
    if (std::get<1>(results).value_or(false)) co_return false;
  } catch (const Cancelled&) {
  } catch (...) {
    error = std::current_exception();
  }
  // Closing would look like the clean end of such a body.
  if (response_framing_.kind == http1::BodyFraming::Kind::kUntilClose) stream_.close_with_error();
  if (!error) error = co_await convert_cancellation();
  if (writer.has_connection_failed() || has_request_stream_failed()) co_return false;
  service_.report_failure(error, connection_.info->peer_address);
  co_return false;
}

Task<bool> Http1Session::finish_request(Response& response) {
  if (const Response::UpgradeCallback* const callback = response.get_upgrade_callback()) {
    stream_.set_read_timeout(service_.options.server.read_timeout);
    serializer_ = {};
    co_await (*callback)(std::move(stream_));
    co_return false;
  }
  if (keeps_alive_ && body_source_ && !body_source_->is_complete() && !body_source_->is_reading()) {
    // A failure leaves the body incomplete, which closes the connection.
    static_cast<void>(
        co_await as_result(with_timeout(service_.options.body_timeout, discard_body())));
  }
  const bool is_body_complete = !body_source_ || body_source_->is_complete();
  if (keeps_alive_ && is_body_complete) co_return true;
  if (!is_body_complete && !body_source_->is_reading()) {
    body_source_->detach_stream();
    co_await close_with_unread_input();
  }
  co_return false;
}

Task<> Http1Session::discard_body() {
  // A task that has kept the Body must get an error, and not the part that is left.
  body_source_->reject_other_readers();
  for (std::uint64_t discarded_size = 0; discarded_size <= kMaxDiscardedBodyBytes;) {
    const std::optional<BufferSlice> bytes = co_await body_source_->StreamBodySource::read_some();
    if (!bytes) break;
    discarded_size += bytes->size();
  }
}

void Http1Session::end_request() noexcept {
  if (body_source_) std::exchange(body_source_, nullptr)->detach_stream();
  request_.reset();
  parser_.reset();
  method_ = Method::kGet;
  must_send_continue_ = is_response_started_ = false;
}

Task<> Http1Session::reject_request(std::exception_ptr error) {
  Response response;
  try {
    std::rethrow_exception(error);
  } catch (const Error& http_error) {
    response = Response::from_error(http_error);
  }
  keeps_alive_ = false;
  const std::string_view head = prepare_response(response);
  const BufferSlice body = has_response_body_ ? *response.body().get_bytes() : BufferSlice();
  co_await stream_.write(head, body);
  // A client that has stalled is not uploading.
  if (response.status != kRequestTimeout) co_await close_with_unread_input();
}

/// Closing a socket with unread input resets it, and a client that is still uploading would then
/// never read the response. So this ends the output, and discards input until the client closes.
Task<> Http1Session::close_with_unread_input() {
  constexpr std::chrono::seconds kMaxLingerTime(30);
  constexpr std::chrono::seconds kMaxLingerIdleTime(5);
  stream_.set_read_timeout(kMaxLingerIdleTime);
  co_await stream_.shutdown_write();
  // However that ends, the connection is closed.
  static_cast<void>(
      co_await as_result(with_timeout(kMaxLingerTime, discard_stream_input(stream_))));
}

/// Returns true when the client has gone, and false if the work beside it ends early.
Task<bool> Http1Session::watch_for_disconnect(const bool& is_work_done) {
  // Even a cancelled wait would suspend the session, and split a pipelined batch of responses.
  if (is_work_done) co_return false;
  // Most handlers end sooner, and then pay for no exception.
  constexpr std::chrono::milliseconds kGracePeriod(10);
  if (!co_await GracePeriod(kGracePeriod)) co_return false;
  try {
    co_await stream_.wait_for_disconnect();
    // A half-close and a close look alike until a byte is sent, to which the latter responds with a
    // reset. Every response starts with the same bytes, so those can go now, but not if a read of
    // the body might send 100 Continue after them.
    if (body_source_ && body_source_->take_continue_expectation()) {
      co_await stream_.write(RequestBodySource::kContinueResponse);
    } else if (!is_response_started_) {
      co_await stream_.write(http1::kResponsePrefix);
      is_response_started_ = true;
    }
    co_await stream_.wait_for_disconnect(HalfClose::kIgnore);
    co_return true;
  } catch (const std::system_error&) {
    co_return true;
  }
}

/// Whether reading the request's body has failed because of the connection.
bool Http1Session::has_request_stream_failed() const noexcept {
  if (!body_source_ || !body_source_->get_failure()) return false;
  try {
    std::rethrow_exception(body_source_->get_failure());
  } catch (const std::system_error&) {
    return true;
  } catch (...) {
    return false;
  }
}

}  // namespace evco::http::detail
