#pragma once

#include <evco/net/http/http1/head_parser.h>
#include <evco/net/http/message/headers.h>
#include <evco/net/http/message/parameters.h>

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

namespace evco::http::detail {

/// Whether a field value such as `form-data; name="a"` starts with `type`, in any letter case.
bool has_field_type(std::string_view value, std::string_view type) noexcept;

/// Returns the parameters of such a value, with their names in lower case.
///
/// Throws: Error(400) if they are malformed, or one is repeated.
Parameters parse_field_parameters(std::string_view value);

/// Splits a multipart body (RFC 2046, section 5.1) with no I/O. Except for the division of content
/// into events, the result does not depend on how the input is split.
class MultipartParser {
 public:
  enum class Event : std::uint8_t { kNeedsInput, kPartHead, kContent, kPartEnd, kEnd };

  /// Throws: Error(400) if `boundary` is malformed.
  MultipartParser(std::string_view boundary, std::uint32_t max_head_bytes);

  void append_input(std::string_view bytes);

  /// Throws: Error(400) for malformed input; Error(413) if a part's head exceeds its limits.
  Event parse_event();

  /// For `kPartHead` and `kContent`, until the next call of another member.
  Headers copy_headers() const { return head_parser_.copy_headers(); }
  std::string_view get_content() const noexcept { return content_; }

 private:
  enum class State : std::uint8_t { kContent, kAfterDelimiter, kPadding, kHead, kEnd };

  std::string_view get_input() const noexcept { return std::string_view(input_).substr(offset_); }
  void scan_content();
  bool scan_delimiter_line();
  bool scan_head();

  std::string delimiter_;
  std::string input_ = "\r\n";  // The first delimiter may lack its CRLF.
  std::size_t offset_ = 0;
  std::string_view content_;
  http1::HeadParser head_parser_;
  State state_ = State::kContent;
  bool is_in_part_ = false;  // False in the preamble.
};

}  // namespace evco::http::detail
