#include <evco/net/http/http1/framing.h>
#include <evco/net/http/message/body_source.h>
#include <evco/net/http/message/detail/syntax.h>
#include <evco/runtime/base/parse_integer.h>

#include <cstddef>
#include <optional>
#include <string_view>

namespace evco::http::http1 {
namespace {

/// The fields that affect framing, collected in one pass.
class FramingFields {
 public:
  FramingFields(MessageKind kind, const Headers& headers, Version version)
      : kind_(kind), version_(version) {
    for (std::size_t index = 0; index < headers.size(); ++index) {
      const auto [name, value] = headers.get_view(index);
      if (detail::equals_ignoring_case(name, "host")) {
        ++host_count;
        host = value;
      } else if (detail::equals_ignoring_case(name, "connection")) {
        has_close_ = has_close_ || detail::list_contains(value, "close");
        has_keep_alive_ = has_keep_alive_ || (version == Version::kHttp10 &&
                                              detail::list_contains(value, "keep-alive"));
      } else if (detail::equals_ignoring_case(name, "content-length")) {
        add_content_length(value);
      } else if (detail::equals_ignoring_case(name, "transfer-encoding")) {
        add_transfer_codings(value);
      } else if (detail::equals_ignoring_case(name, "expect")) {
        (detail::equals_ignoring_case(value, "100-continue") ? expects_continue
                                                             : has_unknown_expectation) = true;
      }
    }
  }

  bool keeps_alive() const noexcept {
    return !has_close_ && (version_ != Version::kHttp10 || has_keep_alive_);
  }

  /// Returns nullopt if the head declares no framing.
  std::optional<BodyFraming> get_body_framing() const {
    require(!has_invalid_length_, "Content-Length is malformed, or has differing values");
    if (!has_transfer_encoding_) {
      if (!content_length_) return std::nullopt;
      return BodyFraming{.length = *content_length_};
    }
    require(!content_length_, "Content-Length and Transfer-Encoding are both present");
    require(version_ != Version::kHttp10, "Transfer-Encoding is not valid in HTTP/1.0");
    require(ends_with_chunked_ && chunked_count_ == 1,
            "Transfer-Encoding does not have chunked once, at its end");
    if (has_other_coding_)
      throw create_message_error(kind_, kNotImplemented, "a transfer coding is not supported");
    return BodyFraming{.kind = BodyFraming::Kind::kChunked};
  }

  void require(bool condition, const char* message) const {
    if (!condition) [[unlikely]]
      throw create_message_error(kind_, kBadRequest, message);
  }

  std::string_view host;
  std::size_t host_count = 0;
  bool expects_continue = false;
  bool has_unknown_expectation = false;

 private:
  void add_content_length(std::string_view value) noexcept {
    const std::optional<std::uint64_t> length = parse_integer<std::uint64_t>(value);
    if (!length || *length > INT64_MAX || (content_length_ && content_length_ != length))
      has_invalid_length_ = true;
    content_length_ = length;
  }

  void add_transfer_codings(std::string_view list) noexcept {
    has_transfer_encoding_ = true;
    ends_with_chunked_ = false;
    while (!list.empty()) {
      const std::string_view coding = detail::trim_whitespace(detail::pop_element(list, ','));
      if (coding.empty()) continue;
      ends_with_chunked_ = detail::equals_ignoring_case(coding, "chunked");
      chunked_count_ += ends_with_chunked_ ? 1 : 0;
      has_other_coding_ = has_other_coding_ || !ends_with_chunked_;
    }
  }

  MessageKind kind_;
  Version version_;
  std::optional<std::uint64_t> content_length_;
  std::size_t chunked_count_ = 0;
  bool has_invalid_length_ = false;
  bool has_transfer_encoding_ = false;
  bool ends_with_chunked_ = false;
  bool has_other_coding_ = false;
  bool has_close_ = false;
  bool has_keep_alive_ = false;
};

}  // namespace

[[gnu::flatten]] MessageFraming get_request_framing(const Headers& headers, Version version) {
  const FramingFields fields(MessageKind::kRequest, headers, version);
  const bool is_http10 = version == Version::kHttp10;
  fields.require(fields.host_count == 1 || (fields.host_count == 0 && is_http10),
                 "Host is missing or repeated");
  fields.require(detail::kHostCharacters.contains_all(fields.host), "Host is malformed");
  const BodyFraming body = fields.get_body_framing().value_or(BodyFraming());
  if (fields.has_unknown_expectation && !is_http10) throw Error(kExpectationFailed);
  return {.body = body,
          .keeps_alive = fields.keeps_alive(),
          .expects_continue = fields.expects_continue && !is_http10 && !body.is_empty()};
}

MessageFraming get_response_framing(const Headers& headers, Version version, int status,
                                    Method request_method) {
  const FramingFields fields(MessageKind::kResponse, headers, version);
  const bool starts_tunnel =
      status == kSwitchingProtocols || (request_method == Method::kConnect && status / 100 == 2);
  if (starts_tunnel) return {.keeps_alive = false};
  if (request_method == Method::kHead || status < kOk || status == kNoContent ||
      status == kNotModified) {
    return {.keeps_alive = fields.keeps_alive()};
  }
  const std::optional<BodyFraming> body = fields.get_body_framing();
  if (!body) return {.body = {.kind = BodyFraming::Kind::kUntilClose}, .keeps_alive = false};
  return {.body = *body, .keeps_alive = fields.keeps_alive()};
}

}  // namespace evco::http::http1
