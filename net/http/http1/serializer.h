#pragma once

#include <evco/net/http/message/headers.h>
#include <evco/runtime/base/buffer_slice.h>

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

namespace evco::http::http1 {

/// The start of every response, whatever its status.
inline constexpr std::string_view kResponsePrefix = "HTTP/1.1 ";

/// The Connection field to send.
enum class ConnectionOption : std::uint8_t {
  kNone,       ///< No field.
  kClose,      ///< "close".
  kKeepAlive,  ///< "keep-alive", for HTTP/1.0.
};

/// The fields that the serializer generates.
struct FramingOptions {
  /// The value of Content-Length, if that is to be sent.
  std::optional<std::uint64_t> content_length{};
  /// Sends "Transfer-Encoding: chunked", and no Content-Length.
  bool is_chunked = false;
  /// The Connection field.
  ConnectionOption connection = ConnectionOption::kNone;
};

/// Formats heads and trailers with no I/O. Content-Length, Transfer-Encoding, Connection and
/// Keep-Alive in `headers` are omitted, so only FramingOptions decides the framing. An Upgrade
/// field adds "Connection: Upgrade". Each result is valid until the next call.
class Serializer {
 public:
  /// Adds Date unless `headers` has it. `status` must be from 100 to 999.
  std::string_view format_response_head(int status, const Headers& headers,
                                        const FramingOptions& options);

  /// `headers` must have Host.
  ///
  /// Throws: std::invalid_argument if `method_name` is not a token, or `target` is empty or has
  /// white space or a control character.
  std::string_view format_request_head(std::string_view method_name, std::string_view target,
                                       const Headers& headers, const FramingOptions& options);

  /// The end of a chunked body.
  std::string_view format_last_chunk(const Headers& trailers);

 private:
  char* reserve_buffer(std::size_t start_line_size, const Headers& headers);

  SharedBuffer buffer_;
};

/// The size line that precedes a chunk's data. CRLF follows the data.
class ChunkHeader {
 public:
  /// Formats `data_size` in hexadecimal.
  explicit ChunkHeader(std::uint64_t data_size) noexcept;

  /// Returns the line, with its CRLF.
  std::string_view get_text() const noexcept { return {text_.data(), size_}; }

 private:
  std::array<char, 18> text_{};
  std::size_t size_;
};

}  // namespace evco::http::http1
