#include <evco/net/http/form/detail/multipart_parser.h>
#include <evco/net/http/message/detail/syntax.h>
#include <evco/net/http/message/error.h>

#include <algorithm>
#include <format>
#include <utility>

namespace evco::http::detail {
namespace {

/// Removes a token or a quoted string from `text`, and returns its value. Browsers do not escape
/// backslashes, so one is an escape only before a quote or another backslash.
std::optional<std::string> pop_parameter_value(std::string_view& text) {
  if (!text.starts_with('"')) {
    const std::string_view value = text.substr(0, text.find_first_of("; \t\""));
    text.remove_prefix(value.size());
    return std::string(value);
  }
  std::string value;
  for (text.remove_prefix(1); !text.starts_with('"'); text.remove_prefix(1)) {
    if (text.empty()) return std::nullopt;
    if (text.starts_with("\\\"") || text.starts_with("\\\\")) text.remove_prefix(1);
    value += text.front();
  }
  text.remove_prefix(1);
  return value;
}

}  // namespace

bool has_field_type(std::string_view value, std::string_view type) noexcept {
  return equals_ignoring_case(trim_whitespace(pop_element(value, ';')), type);
}

Parameters parse_field_parameters(std::string_view value) {
  constexpr std::size_t kMaxParameterCount = 16;
  Parameters parameters;
  std::string_view rest = value;
  pop_element(rest, ';');
  while (!(rest = trim_whitespace(rest)).empty()) {
    if (rest.starts_with(';')) {
      rest.remove_prefix(1);
      continue;
    }
    const bool has_value = rest.contains('=');
    std::string name(pop_element(rest, '='));
    std::ranges::transform(name, name.begin(), to_lower_case);
    const std::optional<std::string> parameter_value = pop_parameter_value(rest);
    rest = trim_whitespace(rest);
    if (!has_value || !is_token(name) || !parameter_value || parameters.contains(name) ||
        !(rest.empty() || rest.starts_with(';')) || parameters.size() == kMaxParameterCount) {
      throw Error(kBadRequest, std::format("the field value {} has a malformed or repeated "
                                           "parameter, or more than {} parameters",
                                           quote_text(value), kMaxParameterCount));
    }
    parameters.add(name, *parameter_value);
  }
  return parameters;
}

MultipartParser::MultipartParser(std::string_view boundary, std::uint32_t max_head_bytes)
    : delimiter_(std::format("\r\n--{}", boundary)),
      head_parser_(MessageKind::kRequest, {.max_bytes = max_head_bytes},
                   http1::HeadParser::Section::kTrailers) {
  constexpr std::size_t kMaxBoundaryBytes = 70;
  if (boundary.empty() || boundary.size() > kMaxBoundaryBytes ||
      find_control(boundary) != boundary.size()) {
    throw Error(kBadRequest, std::format("the multipart boundary ({}) must have 1 to {} characters",
                                         quote_text(boundary), kMaxBoundaryBytes));
  }
}

void MultipartParser::append_input(std::string_view bytes) {
  input_.erase(0, std::exchange(offset_, 0));
  input_ += bytes;
}

MultipartParser::Event MultipartParser::parse_event() {
  if (state_ == State::kContent) {
    scan_content();
    if (is_in_part_ && !content_.empty()) return Event::kContent;
    if (state_ == State::kContent) return Event::kNeedsInput;
  }
  if (state_ == State::kAfterDelimiter || state_ == State::kPadding) {
    if (!scan_delimiter_line()) return Event::kNeedsInput;
    if (std::exchange(is_in_part_, false)) return Event::kPartEnd;
  }
  if (state_ == State::kEnd) return Event::kEnd;
  return scan_head() ? Event::kPartHead : Event::kNeedsInput;
}

void MultipartParser::scan_content() {
  const std::string_view input = get_input();
  std::size_t size = input.find(delimiter_);
  if (size != std::string_view::npos) {
    offset_ += delimiter_.size();
    state_ = State::kAfterDelimiter;
  } else {
    // The delimiter has one CR, so only the last CR can start an incomplete one.
    size = input.rfind('\r');
    if (size == std::string_view::npos || !delimiter_.starts_with(input.substr(size)))
      size = input.size();
  }
  content_ = input.substr(0, size);
  offset_ += size;
}

bool MultipartParser::scan_delimiter_line() {
  if (state_ == State::kAfterDelimiter) {
    if (get_input().empty() || get_input() == "-") return false;
    state_ = get_input().starts_with("--") ? State::kEnd : State::kPadding;
    if (state_ == State::kEnd) return true;
  }
  while (offset_ < input_.size() && is_whitespace(input_[offset_])) ++offset_;
  if (get_input().empty() || get_input() == "\r") return false;
  if (!get_input().starts_with("\r\n"))
    throw Error(kBadRequest, "a multipart boundary is not followed by CRLF or \"--\"");
  offset_ += 2;
  head_parser_.reset();
  state_ = State::kHead;
  return true;
}

bool MultipartParser::scan_head() {
  try {
    if (!head_parser_.parse(get_input())) return false;
  } catch (const Error& error) {
    throw Error(error.get_status() == kBadRequest ? kBadRequest : kContentTooLarge,
                std::format("in the head of a form part, {}", error.what()));
  }
  offset_ += head_parser_.get_size();
  state_ = State::kContent;
  is_in_part_ = true;
  return true;
}

}  // namespace evco::http::detail
