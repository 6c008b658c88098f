#include <evco/net/http/message/detail/syntax.h>
#include <evco/net/http/message/error.h>
#include <evco/net/http/middleware/cors.h>

#include <algorithm>
#include <format>
#include <optional>
#include <stdexcept>
#include <string_view>

namespace evco::http {
namespace {

void check_cors_origin(std::string_view origin) {
  const std::size_t scheme_size = origin.find("://");
  if (scheme_size != std::string_view::npos && detail::is_token(origin.substr(0, scheme_size))) {
    const std::string_view host = origin.substr(scheme_size + 3);
    if (!host.empty() && !host.contains('*') && detail::kHostCharacters.contains_all(host)) return;
  }
  throw std::invalid_argument(
      std::format("http::CorsOptions: allowed_origins has {}, which is not SCHEME://HOST[:PORT]",
                  detail::quote_text(origin)));
}

void add_cors_list(Headers& headers, std::string_view field_name, std::string_view option_name,
                   const std::vector<std::string>& tokens) {
  std::string list;
  for (const std::string& token : tokens) {
    if (!detail::is_token(token)) {
      throw std::invalid_argument(std::format("http::CorsOptions: {} has {}, which is not a token",
                                              option_name, detail::quote_text(token)));
    }
    list.append(list.empty() ? "" : ", ").append(token);
  }
  if (!list.empty()) headers.add(field_name, list);
}

}  // namespace

CorsMiddleware::CorsMiddleware(const CorsOptions& options)
    : allowed_origins_(options.allowed_origins),
      allows_all_origins_(std::erase(allowed_origins_, "*") != 0) {
  for (const std::string& origin : allowed_origins_) check_cors_origin(origin);
  if (options.max_age.count() < 0) {
    throw std::invalid_argument(
        std::format("http::CorsOptions: max_age ({} s) is negative", options.max_age.count()));
  }
  if (options.allow_credentials) {
    if (allows_all_origins_) {
      throw std::invalid_argument(
          "http::CorsOptions: allow_credentials excludes \"*\" in allowed_origins");
    }
    response_headers_.add("Access-Control-Allow-Credentials", "true");
  }
  preflight_headers_ = response_headers_;
  add_cors_list(preflight_headers_, "Access-Control-Allow-Methods", "allowed_methods",
                options.allowed_methods);
  add_cors_list(preflight_headers_, "Access-Control-Allow-Headers", "allowed_headers",
                options.allowed_headers);
  preflight_headers_.add("Access-Control-Max-Age", std::to_string(options.max_age.count()));
  add_cors_list(response_headers_, "Access-Control-Expose-Headers", "exposed_headers",
                options.exposed_headers);
}

Task<Response> CorsMiddleware::operator()(Request& request, const Handler& next) const {
  const std::optional<BufferSlice> origin = request.get_header("Origin");
  const auto matches_origin = [&](std::string_view allowed_origin) {
    return origin && detail::equals_ignoring_case(allowed_origin, *origin);
  };
  const bool is_allowed =
      allows_all_origins_ || std::ranges::any_of(allowed_origins_, matches_origin);
  const bool is_preflight = origin && request.get_method() == Method::kOptions &&
                            request.headers.contains("Access-Control-Request-Method");
  Response response(kNoContent);
  if (!is_preflight) {
    try {
      response = co_await next(request);
    } catch (const Error& error) {
      if (error.get_status() >= kInternalServerError) throw;
      response = Response::from_error(error);
    }
  } else if (!is_allowed) {
    response = Response::from_error(Error(kForbidden, "the origin is not allowed"));
  }
  if (!allows_all_origins_) response.headers.add("Vary", "Origin");
  if (!is_allowed) co_return response;
  response.headers.set("Access-Control-Allow-Origin",
                       allows_all_origins_ ? std::string_view("*") : std::string_view(*origin));
  for (const auto& [name, value] : is_preflight ? preflight_headers_ : response_headers_)
    response.headers.set(name, value);
  co_return response;
}

}  // namespace evco::http
