#include <evco/net/http/message/detail/syntax.h>
#include <evco/net/http/middleware/detail/gzip_body.h>
#include <evco/net/http/middleware/gzip.h>
#include <evco/runtime/base/parse_integer.h>

#include <algorithm>
#include <format>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>

namespace evco::http {
namespace {

/// RFC 9110, section 12.5.3.
bool accepts_gzip(const Headers& headers) {
  bool accepts_any_coding = false;
  for (std::string_view list : headers.get_all("Accept-Encoding")) {
    while (!list.empty()) {
      std::string_view weight = detail::pop_element(list, ',');
      const std::string_view coding = detail::trim_whitespace(detail::pop_element(weight, ';'));
      const bool is_accepted =
          weight.empty() || weight.find_first_of("123456789") != std::string_view::npos;
      if (detail::equals_ignoring_case(coding, "gzip")) return is_accepted;
      if (coding == "*") accepts_any_coding = is_accepted;
    }
  }
  return accepts_any_coding;
}

bool is_compressible_type(std::string_view content_type) {
  std::string type(detail::trim_whitespace(detail::pop_element(content_type, ';')));
  std::ranges::transform(type, type.begin(), detail::to_lower_case);
  // An event stream would hold a compressor's 256 KiB for as long as it is open.
  if (type.starts_with("text/")) return type != "text/event-stream";
  return type.ends_with("json") || type.ends_with("/xml") || type.ends_with("+xml") ||
         type == "application/javascript" || type == "application/wasm";
}

void add_encoding_to_vary(Headers& headers) {
  if (!headers.contains_token("Vary", "Accept-Encoding")) headers.add("Vary", "Accept-Encoding");
}

/// The compressed bytes differ from those that a strong tag identifies.
std::optional<std::string> get_weakened_tag(const Headers& headers) {
  const std::optional<BufferSlice> tag = headers.get("ETag");
  if (!tag || tag->starts_with("W/")) return std::nullopt;
  return std::format("W/{}", *tag);
}

void compress_response(const Request& request, Response& response, const GzipOptions& options) {
  Headers& headers = response.headers;
  if (response.status == kNotModified) {
    add_encoding_to_vary(headers);
    const std::optional<std::string> tag = get_weakened_tag(headers);
    if (tag && request.headers.contains_token("If-None-Match", *tag)) headers.set("ETag", *tag);
    return;
  }
  if (response.status < kOk || response.status == kNoContent || response.status == kResetContent ||
      response.status == kPartialContent || headers.contains("Content-Encoding") ||
      headers.contains_token("Cache-Control", "no-transform") ||
      !is_compressible_type(headers.get("Content-Type").value_or(BufferSlice()))) {
    return;
  }
  std::optional<std::uint64_t> size = response.body().get_size();
  if (const std::optional<BufferSlice> field = headers.get("Content-Length")) {
    const std::optional<std::uint64_t> declared_size = parse_integer<std::uint64_t>(*field);
    if (!declared_size || (size && size != declared_size)) return;  // The server checks these.
    size = declared_size;
  }
  if (size && *size < options.min_bytes) return;
  add_encoding_to_vary(headers);
  if (!accepts_gzip(request.headers)) return;
  if (const std::optional<std::string> tag = get_weakened_tag(headers)) headers.set("ETag", *tag);
  headers.remove("Content-Length");
  headers.remove("Accept-Ranges");
  headers.add("Content-Encoding", "gzip");
  response.body() = detail::compress_body(std::move(response.body()), size, options.level);
}

}  // namespace

GzipMiddleware::GzipMiddleware(GzipOptions options) : options_(options) {
  if (options.level < 1 || options.level > 9) {
    throw std::invalid_argument(
        std::format("http::GzipOptions: level ({}) must be from 1 to 9", options.level));
  }
}

HandlerResult GzipMiddleware::operator()(Request& request, const Handler& next) const {
  return next.start(request).modify_response([&request, options = options_](Response& response) {
    compress_response(request, response, options);
  });
}

}  // namespace evco::http
