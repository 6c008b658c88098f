#include <evco/net/http/message/detail/syntax.h>
#include <evco/net/http/server/detail/response_plan.h>
#include <evco/runtime/base/parse_integer.h>

#include <format>
#include <stdexcept>

namespace evco::http::detail {

ResponsePlan plan_response(Method request_method, const Response& response) {
  const int status = response.status;
  if (response.get_upgrade_callback() != nullptr ? status != kSwitchingProtocols
                                                 : status < 200 || status > 599) {
    throw std::logic_error(std::format(
        "http::Response: status ({}) must be from 200 to 599, or 101 for an upgrade", status));
  }
  if (status == kSwitchingProtocols || status == kNoContent) return {};
  if (status == kResetContent) return {.content_length = 0};

  const bool has_body = request_method != Method::kHead && status != kNotModified;
  const std::optional<std::uint64_t> body_size = response.body().get_size();
  const std::optional<BufferSlice> field = response.headers.get("Content-Length");
  if (!field) [[likely]] {
    if (status == kNotModified) return {};
    return {.has_body = has_body, .content_length = body_size};
  }
  const std::optional<std::uint64_t> declared_size = parse_integer<std::uint64_t>(*field);
  if (!declared_size) {
    throw std::logic_error(
        std::format("http::Response: Content-Length ({}) is not a number", quote_text(*field)));
  }
  if (has_body && body_size && body_size != declared_size) {
    throw std::length_error(
        std::format("http::Response: Content-Length ({}) differs from the body's size ({})",
                    *declared_size, *body_size));
  }
  return {.has_body = has_body, .content_length = declared_size};
}

}  // namespace evco::http::detail
