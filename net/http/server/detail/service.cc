#include <evco/net/http/server/detail/service.h>
#include <evco/runtime/loop/loop.h>
#include <evco/runtime/schedule.h>

#include <format>
#include <stdexcept>
#include <utility>

namespace evco::http::detail {
namespace {

/// Returns null unless `error` is an Error. The result lives as long as `error`.
const Error* find_http_error(const std::exception_ptr& error) noexcept {
  try {
    std::rethrow_exception(error);
  } catch (const Error& http_error) {
    return &http_error;
  } catch (...) {
    return nullptr;
  }
}

}  // namespace

Service::Service(const Handler& request_handler, ServerOptions server_options)
    : handler(request_handler), options(std::move(server_options)) {
  const auto require_positive = [](std::string_view name, std::int64_t value) {
    if (value <= 0)
      throw std::invalid_argument(
          std::format("http::ServerOptions: {} ({}) must be positive", name, value));
  };
  require_positive("max_head_bytes", options.max_head_bytes);
  require_positive("max_field_count", options.max_field_count);
  require_positive("head_timeout", options.head_timeout.length().count());
  require_positive("keep_alive_timeout", options.keep_alive_timeout.length().count());
  require_positive("body_timeout", options.body_timeout.length().count());
  if (options.on_error) options.server.on_error = options.on_error;
}

void Service::report_failure(const std::exception_ptr& error, const Address& peer) const noexcept {
  const Error* const http_error = find_http_error(error);
  if (http_error != nullptr && http_error->get_status() < kInternalServerError) return;
  if (!options.server.on_error) return Loop::current()->report_error(error);
  try {
    options.server.on_error(error, peer);
  } catch (...) {
    Loop::current()->report_error(std::current_exception());
  }
}

Response Service::handle_failure(const std::exception_ptr& error, const Address& peer) const {
  report_failure(error, peer);
  const Error* const http_error = find_http_error(error);
  return Response::from_error(http_error != nullptr ? *http_error : Error(kInternalServerError));
}

Task<std::exception_ptr> convert_cancellation() {
  co_await spend_budget();
  co_return std::make_exception_ptr(
      std::runtime_error("an HTTP handler threw Cancelled, but its request was not cancelled"));
}

}  // namespace evco::http::detail
