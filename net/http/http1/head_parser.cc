#include <evco/net/http/http1/head_parser.h>
#include <evco/net/http/message/detail/syntax.h>
#include <evco/runtime/base/parse_integer.h>

#include <format>
#include <string>

namespace evco::http::http1 {
namespace {

constexpr std::size_t kVersionSize = std::string_view("HTTP/1.1").size();

FieldSpan create_field_span(const char* text, std::string_view name,
                            std::string_view value) noexcept {
  return {static_cast<std::uint32_t>(name.data() - text), static_cast<std::uint32_t>(name.size()),
          static_cast<std::uint32_t>(value.data() - text),
          static_cast<std::uint32_t>(value.size())};
}

}  // namespace

bool HeadParser::parse(std::string_view input) {
  if (state_ == State::kComplete) {
    text_ = input.data();
    return true;
  }
  input = input.substr(0, limits_.max_bytes);
  text_ = input.data();
  if ((state_ != State::kStartLine || scan_start_line(input)) && scan_fields(input)) return true;
  if (input.size() < limits_.max_bytes) return false;
  if (state_ == State::kStartLine) {
    throw_error(kUriTooLong,
                std::format("the start line exceeds the limit of {} bytes", limits_.max_bytes));
  }
  throw_error(kRequestHeaderFieldsTooLarge,
              std::format("the fields exceed the limit of {} bytes", limits_.max_bytes));
}

/// Returns true for CRLF at `offset`, and false if that needs more input.
inline bool HeadParser::has_line_ending(std::string_view input, std::size_t offset) const {
  const std::size_t remaining_size = input.size() - offset;
  if (remaining_size >= 2 && input[offset] == '\r' && input[offset + 1] == '\n') [[likely]]
    return true;
  if (remaining_size == 0 || (remaining_size == 1 && input[offset] == '\r')) return false;
  throw_error(kBadRequest, "a line has a control character, or does not end in CRLF");
}

bool HeadParser::scan_start_line(std::string_view input) {
  std::string_view line;
  do {
    offset_ = detail::find_control(input, offset_);
    if (!has_line_ending(input, offset_)) return false;
    line = input.substr(line_offset_, offset_ - line_offset_);
    line_offset_ = offset_ += 2;
  } while (line.empty() && kind_ == MessageKind::kRequest);
  kind_ == MessageKind::kRequest ? parse_request_line(line) : parse_status_line(line);
  state_ = State::kName;
  return true;
}

bool HeadParser::scan_fields(std::string_view input) {
  constexpr std::size_t kInitialFieldCapacity = 32;
  fields_.reserve(kInitialFieldCapacity);
  for (;;) {
    if (state_ == State::kName) {
      offset_ = detail::kTokenCharacters.skip_members(input, offset_);
      if (offset_ == input.size()) return false;
      if (offset_ == line_offset_ && input[offset_] == '\r') break;
      if (offset_ == line_offset_ || input[offset_] != ':')
        throw_error(kBadRequest, "a field name is malformed");
      if (fields_.size() == limits_.max_field_count) {
        throw_error(
            kRequestHeaderFieldsTooLarge,
            std::format("the field count exceeds the limit of {}", limits_.max_field_count));
      }
      colon_offset_ = offset_++;
      state_ = State::kValue;
    }
    offset_ = detail::find_control(input, offset_);
    if (!has_line_ending(input, offset_)) return false;
    fields_.push_back(
        create_field_span(text_, {text_ + line_offset_, text_ + colon_offset_},
                          detail::trim_whitespace({text_ + colon_offset_ + 1, text_ + offset_})));
    line_offset_ = offset_ += 2;
    state_ = State::kName;
  }
  if (!has_line_ending(input, offset_)) return false;
  offset_ += 2;
  state_ = State::kComplete;
  return true;
}

void HeadParser::parse_request_line(std::string_view line) {
  const std::size_t method_size = detail::kTokenCharacters.skip_members(line);
  if (method_size == 0 || line.size() <= method_size + 2 + kVersionSize ||
      line[method_size] != ' ' || line[line.size() - kVersionSize - 1] != ' ') {
    throw_error(kBadRequest, "the request line is malformed");
  }
  parse_version(line.substr(line.size() - kVersionSize));
  request_line_ =
      create_field_span(text_, line.substr(0, method_size),
                        line.substr(method_size + 1, line.size() - method_size - 2 - kVersionSize));
}

void HeadParser::parse_status_line(std::string_view line) {
  constexpr std::size_t kStatusEnd = kVersionSize + 4;
  if (line.size() < kStatusEnd || line[kVersionSize] != ' ' ||
      (line.size() > kStatusEnd && line[kStatusEnd] != ' ')) {
    throw_error(kBadRequest, "the status line is malformed");
  }
  parse_version(line.substr(0, kVersionSize));
  status_ = parse_integer<int>(line.substr(kVersionSize + 1, 3)).value_or(0);
  if (status_ < 100) throw_error(kBadRequest, "the status code is malformed");
}

void HeadParser::parse_version(std::string_view text) {
  const auto is_digit = [](char byte) { return byte >= '0' && byte <= '9'; };
  if (!text.starts_with("HTTP/") || !is_digit(text[5]) || text[6] != '.' || !is_digit(text[7])) {
    throw_error(kBadRequest, "the HTTP version is malformed");
  }
  if (text[5] != '1') throw_error(kHttpVersionNotSupported, "the major HTTP version is not 1");
  version_ = text[7] == '0' ? Version::kHttp10 : Version::kHttp11;
}

void HeadParser::throw_error(int status, std::string_view message) const {
  throw create_message_error(kind_, status, std::string(message));
}

}  // namespace evco::http::http1
