#include <evco/net/http/message/detail/syntax.h>
#include <evco/net/http/message/error.h>
#include <evco/net/http/middleware/timeout.h>
#include <evco/runtime/control/timeout.h>

#include <chrono>
#include <format>
#include <optional>
#include <stdexcept>
#include <utility>

namespace evco::http {
namespace {

Task<Response> await_response_with_timeout(Task<Response> task, Delay timeout, BufferSlice path) {
  std::optional<Response> response = co_await try_with_timeout(timeout, std::move(task));
  if (response) co_return std::move(*response);
  throw Error(kServiceUnavailable, std::format("the handler for {} did not return within {} ms",
                                               detail::quote_text(path),
                                               timeout.length() / std::chrono::milliseconds(1)));
}

}  // namespace

TimeoutMiddleware::TimeoutMiddleware(Delay timeout) : timeout_(timeout) {
  if (timeout.length() <= Clock::duration::zero())
    throw std::invalid_argument("http::TimeoutMiddleware: timeout (0) must be positive");
}

HandlerResult TimeoutMiddleware::operator()(Request& request, const Handler& next) const {
  HandlerResult result = next.start(request);
  if (result.get_ready_response() != nullptr) return result;
  return await_response_with_timeout(std::move(result).to_task(), timeout_, request.get_path());
}

}  // namespace evco::http
