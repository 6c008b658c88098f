#pragma once

#include <evco/net/http/websocket/detail/deflate.h>
#include <evco/net/http/websocket/detail/frame.h>
#include <evco/net/http/websocket/detail/utf8.h>
#include <evco/net/http/websocket/message.h>
#include <evco/runtime/base/buffer_slice.h>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>

namespace evco::http::detail {

/// A whole message, or a control frame.
struct DecodedMessage {
  Opcode opcode;
  BufferSlice payload;
};

/// Turns received bytes into messages, with no I/O. The results and the errors do not depend on how
/// the input is split. Memory grows only as payload arrives.
class MessageDecoder {
 public:
  MessageDecoder(WebSocketRole receiver, std::size_t max_message_bytes,
                 bool allows_compression) noexcept;

  /// Consumes `input` up to the end of the next message or control frame, and returns that. If
  /// there is none, it leaves only an incomplete header or control frame in `input`.
  ///
  /// Throws: FrameError, after which the decoder must not be used.
  std::optional<DecodedMessage> decode(std::string_view& input);

 private:
  void check_header(const FrameHeader& header) const;
  void begin_data_frame();
  void append_plain(std::string_view bytes);
  void append_compressed(std::string_view bytes);
  void inflate_bytes(std::string_view bytes);
  void reserve_capacity(std::size_t min_capacity, std::size_t max_capacity);
  void commit_bytes(std::size_t count);
  DecodedMessage finish_message();
  [[noreturn]] void throw_too_big() const;

  FrameHeader frame_;
  std::uint64_t frame_offset_ = 0;
  SharedBuffer buffer_;
  std::size_t size_ = 0;
  std::size_t max_message_bytes_;
  std::unique_ptr<MessageInflater> inflater_;  // Created for the first compressed message.
  std::optional<Opcode> message_opcode_;       // Empty between messages.
  Utf8Validator validator_;
  WebSocketRole receiver_;
  bool allows_compression_;
  bool is_inside_frame_ = false;
  bool is_message_compressed_ = false;
};

/// Throws: FrameError if the code or the reason is invalid.
CloseStatus parse_close_payload(std::string_view payload);

}  // namespace evco::http::detail
