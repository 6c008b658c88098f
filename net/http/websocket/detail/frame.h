#pragma once

// The WebSocket frame format (RFC 6455, section 5), with no I/O.

#include <evco/runtime/base/buffer_slice.h>

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>

namespace evco::http::detail {

enum class WebSocketRole : bool { kClient, kServer };

enum class Opcode : std::uint8_t {
  kContinuation = 0,
  kText = 1,
  kBinary = 2,
  kClose = 8,
  kPing = 9,
  kPong = 10,
};

constexpr bool is_control_opcode(Opcode opcode) noexcept { return opcode >= Opcode::kClose; }

inline constexpr std::size_t kMaxControlPayloadBytes = 125;

using MaskingKey = std::array<char, 4>;

/// Input that fails the connection with `close_code`.
class FrameError : public std::runtime_error {
 public:
  FrameError(int code, const std::string& message) : runtime_error(message), close_code(code) {}

  int close_code;
};

struct FrameHeader {
  static constexpr std::size_t kMaxBytes = 14;

  Opcode opcode = Opcode::kBinary;
  bool is_final = true;
  bool is_compressed = false;
  std::optional<MaskingKey> masking_key{};
  std::uint64_t payload_size = 0;
};

/// Parses a header into `header` and returns its size, or 0 if `input` has only a part of it.
///
/// Throws: FrameError.
std::size_t parse_frame_header(std::string_view input, FrameHeader& header);

/// Writes at most `FrameHeader::kMaxBytes` to `output`, and returns their number.
std::size_t format_frame_header(const FrameHeader& header, char* output) noexcept;

/// Copies `input` to `output` and masks or unmasks it. `offset` is its position in the payload.
void copy_masked(std::string_view input, char* output, MaskingKey key,
                 std::uint64_t offset = 0) noexcept;

/// Whether `code` may appear in a Close frame.
constexpr bool is_valid_close_code(int code) noexcept {
  return (code >= 1000 && code <= 1003) || (code >= 1007 && code <= 1014) ||
         (code >= 3000 && code <= 4999);
}

/// Returns the payload of a Close frame, which is empty unless `is_valid_close_code(code)`.
std::string format_close_payload(int code, std::string_view reason);

/// Fills `output` from a cryptographic generator.
///
/// Throws: std::runtime_error if OpenSSL fails.
void generate_random_bytes(char* output, std::size_t count);

/// An unfragmented frame to send. A server's frame borrows `payload` unless it compresses it.
class EncodedFrame {
 public:
  /// `window_bits` is as for `try_deflate_message`.
  EncodedFrame(WebSocketRole sender, Opcode opcode, std::string_view payload, int window_bits = 0);

  std::string_view get_header() const noexcept { return {header_.data(), header_size_}; }
  std::string_view get_payload() const noexcept { return payload_; }

 private:
  std::string_view payload_;
  SharedBuffer storage_;
  std::array<char, FrameHeader::kMaxBytes> header_{};
  std::uint8_t header_size_ = 0;
};

}  // namespace evco::http::detail
