#pragma once

#include <evco/net/http/message/body_source.h>
#include <evco/net/http/message/field_list.h>
#include <evco/net/http/message/headers.h>
#include <evco/net/http/message/request.h>
#include <evco/runtime/block_pool.h>

#include <cstddef>
#include <cstdint>
#include <string_view>
#include <vector>

namespace evco::http::http1 {

/// The limits of a head or a trailer section.
struct HeadLimits {
  /// The start line and the fields together, with their line endings.
  std::uint32_t max_bytes = 64 * 1024;
  /// The number of fields.
  std::uint32_t max_field_count = 256;
};

/// Parses a message head or a trailer section (RFC 9112, sections 2 to 5) with no I/O. It resumes
/// where it stopped, so the result and the cost do not depend on how the input is split. Lines end
/// in CRLF only, and folded lines are rejected. The target is left for Request to validate.
///
///   while (!parser.parse(stream.buffered())) co_await stream.fill(stream.buffered().size() + 1);
///   Headers headers = parser.copy_headers();
///   stream.consume(parser.get_size());
class HeadParser {
 public:
  /// What is parsed.
  enum class Section : bool {
    kHead,      ///< A start line and fields.
    kTrailers,  ///< Only fields.
  };

  /// `kind` selects the start line's syntax and the status of errors.
  HeadParser(MessageKind kind, HeadLimits limits, Section section = Section::kHead) noexcept
      : limits_(limits), kind_(kind), section_(section) {
    reset();
  }

  /// Returns whether the head is complete. `input` starts at the head's first byte, and extends
  /// the input of the previous call. The accessors refer to it, so it must stay valid for them.
  ///
  /// Throws: `create_message_error` with 400, 414, 431 or 505.
  bool parse(std::string_view input);

  /// Prepares for the next head.
  void reset() noexcept {
    state_ = section_ == Section::kHead ? State::kStartLine : State::kName;
    offset_ = line_offset_ = 0;
    fields_.clear();
  }

  /// Returns the size of a complete head in bytes.
  std::size_t get_size() const noexcept { return offset_; }
  /// Returns the version in a complete head.
  Version get_version() const noexcept { return version_; }
  /// Returns the method of a complete request head.
  std::string_view get_method_name() const noexcept { return request_line_.get_view(text_).name; }
  /// Returns the target of a complete request head.
  std::string_view get_target() const noexcept { return request_line_.get_view(text_).value; }
  /// Returns the status of a complete response head.
  int get_status() const noexcept { return status_; }
  /// Returns the fields of a complete head.
  Headers copy_headers() const { return Headers::from_validated_text({text_, offset_}, fields_); }

 private:
  enum class State : std::uint8_t { kStartLine, kName, kValue, kComplete };

  bool scan_start_line(std::string_view input);
  bool scan_fields(std::string_view input);
  bool has_line_ending(std::string_view input, std::size_t offset) const;
  void parse_request_line(std::string_view line);
  void parse_status_line(std::string_view line);
  void parse_version(std::string_view text);
  [[noreturn]] void throw_error(int status, std::string_view message) const;

  std::vector<FieldSpan, BlockAllocator<FieldSpan>> fields_;
  const char* text_ = nullptr;
  std::size_t offset_ = 0;  // No byte before this is scanned again.
  std::size_t line_offset_ = 0;
  std::size_t colon_offset_ = 0;
  FieldSpan request_line_{};  // The method and the target.
  HeadLimits limits_;
  int status_ = 0;
  Version version_ = Version::kHttp11;
  State state_ = State::kStartLine;
  MessageKind kind_;
  Section section_;
};

}  // namespace evco::http::http1
