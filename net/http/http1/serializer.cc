#include <evco/net/http/http1/serializer.h>
#include <evco/net/http/message/date.h>
#include <evco/net/http/message/detail/syntax.h>
#include <evco/net/http/message/status.h>

#include <algorithm>
#include <bit>
#include <charconv>
#include <concepts>
#include <format>
#include <stdexcept>

namespace evco::http::http1 {
namespace {

/// Appends to memory that is known to be large enough.
class HeadWriter {
 public:
  explicit HeadWriter(char* start) noexcept : start_(start), end_(start) {}

  template <std::convertible_to<std::string_view>... Parts>
  [[gnu::always_inline]] void append_text(const Parts&... parts) noexcept {
    ((end_ += std::string_view(parts).copy(end_, std::string_view::npos)), ...);
  }

  void append_number(std::uint64_t number) noexcept {
    constexpr std::size_t kMaxDigitCount = 20;
    end_ = std::to_chars(end_, end_ + kMaxDigitCount, number).ptr;
  }

  /// Appends the fields and the empty line, and returns all of the text.
  std::string_view finish_section(const Headers& headers, const FramingOptions& options,
                                  bool needs_date) {
    bool has_upgrade = false;
    for (std::size_t index = 0; index < headers.size(); ++index) {
      const auto [name, value] = headers.get_view(index);
      if (is_generated_field(name)) continue;
      needs_date = needs_date && !detail::equals_ignoring_case(name, "date");
      has_upgrade = has_upgrade || detail::equals_ignoring_case(name, "upgrade");
      append_text(name, ": ", value, "\r\n");
    }
    if (needs_date) append_text("Date: ", detail::get_current_date(), "\r\n");
    if (options.is_chunked) {
      append_text("Transfer-Encoding: chunked\r\n");
    } else if (options.content_length) {
      append_text("Content-Length: ");
      append_number(*options.content_length);
      append_text("\r\n");
    }
    if (options.connection == ConnectionOption::kClose) append_text("Connection: close\r\n");
    if (options.connection == ConnectionOption::kKeepAlive)
      append_text("Connection: keep-alive\r\n");
    if (has_upgrade) append_text("Connection: Upgrade\r\n");
    append_text("\r\n");
    return {start_, end_};
  }

 private:
  static bool is_generated_field(std::string_view name) noexcept {
    return detail::equals_ignoring_case(name, "content-length") ||
           detail::equals_ignoring_case(name, "transfer-encoding") ||
           detail::equals_ignoring_case(name, "connection") ||
           detail::equals_ignoring_case(name, "keep-alive");
  }

  char* const start_;
  char* end_;
};

}  // namespace

char* Serializer::reserve_buffer(std::size_t start_line_size, const Headers& headers) {
  constexpr std::size_t kMaxGeneratedBytes = 192;  // The start line's fixed text, and four fields.
  constexpr std::size_t kSeparatorBytesPerField = 4;
  const std::size_t size = start_line_size + kMaxGeneratedBytes + headers.get_text_size() +
                           kSeparatorBytesPerField * headers.size();
  if (size > buffer_.size()) buffer_ = SharedBuffer(std::bit_ceil(size));
  return buffer_.data();
}

[[gnu::flatten]] std::string_view Serializer::format_response_head(int status,
                                                                   const Headers& headers,
                                                                   const FramingOptions& options) {
  const std::string_view reason = get_reason_phrase(status);
  HeadWriter writer(reserve_buffer(reason.size(), headers));
  writer.append_text(kResponsePrefix);
  if (status == kOk) {
    writer.append_text("200 OK\r\n");
  } else {
    writer.append_number(static_cast<std::uint64_t>(status));
    writer.append_text(" ", reason, "\r\n");
  }
  return writer.finish_section(headers, options, /*needs_date=*/true);
}

std::string_view Serializer::format_request_head(std::string_view method_name,
                                                 std::string_view target, const Headers& headers,
                                                 const FramingOptions& options) {
  if (!detail::is_token(method_name) || target.empty() ||
      detail::find_control(target) != target.size() ||
      std::ranges::any_of(target, detail::is_whitespace)) {
    throw std::invalid_argument(
        std::format("Serializer::format_request_head: method_name ({}) or target ({}) is malformed",
                    detail::quote_text(method_name), detail::quote_text(target)));
  }
  HeadWriter writer(reserve_buffer(method_name.size() + target.size(), headers));
  writer.append_text(method_name, " ", target, " HTTP/1.1\r\n");
  return writer.finish_section(headers, options, /*needs_date=*/false);
}

std::string_view Serializer::format_last_chunk(const Headers& trailers) {
  HeadWriter writer(reserve_buffer(0, trailers));
  writer.append_text("0\r\n");
  return writer.finish_section(trailers, {}, /*needs_date=*/false);
}

ChunkHeader::ChunkHeader(std::uint64_t data_size) noexcept {
  char* end = std::to_chars(text_.data(), text_.data() + text_.size() - 2, data_size, 16).ptr;
  *end++ = '\r';
  *end++ = '\n';
  size_ = static_cast<std::size_t>(end - text_.data());
}

}  // namespace evco::http::http1
