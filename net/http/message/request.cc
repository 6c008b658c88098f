#include <evco/net/http/message/cookie.h>
#include <evco/net/http/message/detail/syntax.h>
#include <evco/net/http/message/detail/target.h>
#include <evco/net/http/message/error.h>
#include <evco/net/http/message/request.h>
#include <evco/runtime/base/no_destructor.h>

#include <format>
#include <stdexcept>

namespace evco::http {

Request::Request(std::string_view method_name, std::string_view target, Headers fields,
                 Body content)
    : headers(std::move(fields)),
      body_(std::move(content)),
      target_(target),
      method_(parse_method(method_name)) {
  if (method_ == Method::kOther) [[unlikely]] {
    if (!detail::is_token(method_name)) {
      throw Error(kBadRequest,
                  std::format("the method ({}) is not a token", detail::quote_text(method_name)));
    }
    method_name_ = method_name;
  }
  if (target == "*" && method_ != Method::kOptions) [[unlikely]] {
    throw Error(kBadRequest, "the request target * is only valid with OPTIONS");
  }
  const detail::TargetParts parts = detail::split_target(target);
  query_size_ = parts.query.size();
  if (parts.needs_normalization) {
    normalized_path_ = detail::normalize_path(parts.path);
    path_size_ = normalized_path_.size();
  } else {
    path_offset_ = static_cast<std::size_t>(parts.path.data() - target.data());
    path_size_ = parts.path.size();
  }
  if (!parts.authority.empty()) headers.set("Host", parts.authority);
}

BufferSlice Request::get_method_name() const {
  if (method_name_.empty()) method_name_ = http::get_method_name(method_);
  return method_name_;
}

BufferSlice Request::get_path_parameter(std::string_view name) const {
  if (std::optional<BufferSlice> value = path_parameters_.get(name)) return std::move(*value);
  throw std::out_of_range(
      std::format("Request::get_path_parameter: name ({}) is not a parameter of the route",
                  detail::quote_text(name)));
}

const Parameters& Request::get_query_parameters() const {
  if (!query_parameters_) query_parameters_ = parse_query(get_query());
  return *query_parameters_;
}

const Parameters& Request::get_cookies() const {
  if (!cookies_) cookies_ = parse_cookies(headers);
  return *cookies_;
}

const ConnectionInfo& Request::get_connection() const noexcept {
  static const NoDestructor<ConnectionInfo> kNoConnection;
  return connection_ ? *connection_ : kNoConnection.value;
}

}  // namespace evco::http
