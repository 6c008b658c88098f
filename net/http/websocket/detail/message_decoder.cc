#include <evco/net/http/websocket/detail/message_decoder.h>

#include <algorithm>
#include <array>
#include <format>
#include <utility>

namespace evco::http::detail {
namespace {

/// Copies `bytes`, which are at `offset` in the payload of the frame with `header`.
void copy_frame_payload(const FrameHeader& header, std::uint64_t offset, std::string_view bytes,
                        char* output) noexcept {
  if (header.masking_key) return copy_masked(bytes, output, *header.masking_key, offset);
  std::ranges::copy(bytes, output);
}

}  // namespace

MessageDecoder::MessageDecoder(WebSocketRole receiver, std::size_t max_message_bytes,
                               bool allows_compression) noexcept
    : max_message_bytes_(std::min(max_message_bytes, SIZE_MAX / 4)),  // Sums cannot overflow.
      receiver_(receiver),
      allows_compression_(allows_compression) {}

std::optional<DecodedMessage> MessageDecoder::decode(std::string_view& input) {
  for (;;) {
    if (!is_inside_frame_) {
      const std::size_t header_size = parse_frame_header(input, frame_);
      if (header_size == 0) return std::nullopt;
      check_header(frame_);
      if (is_control_opcode(frame_.opcode)) [[unlikely]] {
        const std::size_t size = frame_.payload_size;
        if (input.size() - header_size < size) return std::nullopt;
        const SharedBuffer payload(size);
        copy_frame_payload(frame_, 0, input.substr(header_size, size), payload.data());
        input.remove_prefix(header_size + size);
        return DecodedMessage{frame_.opcode, payload.slice(0, size)};
      }
      input.remove_prefix(header_size);
      begin_data_frame();
    }
    const std::string_view bytes = input.substr(0, frame_.payload_size - frame_offset_);
    input.remove_prefix(bytes.size());
    if (is_message_compressed_) {
      append_compressed(bytes);
    } else if (!bytes.empty()) {
      append_plain(bytes);
    }
    if (frame_offset_ < frame_.payload_size) return std::nullopt;
    is_inside_frame_ = false;
    if (frame_.is_final) return finish_message();
  }
}

void MessageDecoder::check_header(const FrameHeader& header) const {
  if (header.masking_key.has_value() != (receiver_ == WebSocketRole::kServer)) {
    throw FrameError(kProtocolError, header.masking_key ? "a server's frame is masked"
                                                        : "a client's frame is not masked");
  }
  const bool begins_message = header.opcode == Opcode::kText || header.opcode == Opcode::kBinary;
  if (header.is_compressed && !(allows_compression_ && begins_message))
    throw FrameError(kProtocolError, "the compression bit is set on a frame that cannot have it");
  if (begins_message && message_opcode_)
    throw FrameError(kProtocolError, "a message begins inside a fragmented message");
  if (header.opcode == Opcode::kContinuation && !message_opcode_)
    throw FrameError(kProtocolError, "a continuation frame has no message to continue");
}

void MessageDecoder::begin_data_frame() {
  if (frame_.opcode != Opcode::kContinuation) {
    message_opcode_ = frame_.opcode;
    is_message_compressed_ = frame_.is_compressed;
    if (is_message_compressed_ && !inflater_) inflater_ = std::make_unique<MessageInflater>();
  }
  if (!is_message_compressed_ && frame_.payload_size > max_message_bytes_ - size_) throw_too_big();
  frame_offset_ = 0;
  is_inside_frame_ = true;
}

void MessageDecoder::append_plain(std::string_view bytes) {
  const std::size_t frame_end = size_ + (frame_.payload_size - frame_offset_);
  reserve_capacity(size_ + bytes.size(), frame_.is_final ? frame_end : max_message_bytes_);
  copy_frame_payload(frame_, frame_offset_, bytes, buffer_.data() + size_);
  frame_offset_ += bytes.size();
  commit_bytes(bytes.size());
}

void MessageDecoder::append_compressed(std::string_view bytes) {
  std::array<char, 4096> unmasked;
  while (!bytes.empty()) {
    const std::string_view part = bytes.substr(0, unmasked.size());
    copy_frame_payload(frame_, frame_offset_, part, unmasked.data());
    frame_offset_ += part.size();
    bytes.remove_prefix(part.size());
    inflate_bytes({unmasked.data(), part.size()});
  }
}

void MessageDecoder::inflate_bytes(std::string_view bytes) {
  constexpr std::size_t kMinOutputBytes = 256;
  // One byte past the limit shows that a message exceeds it.
  const std::size_t max_capacity = max_message_bytes_ + 1;
  std::size_t capacity = 0;
  do {
    reserve_capacity(std::min(size_ + kMinOutputBytes, max_capacity), max_capacity);
    capacity = std::min(buffer_.size(), max_capacity);
    const std::size_t count =
        inflater_->inflate_some(bytes, {buffer_.data() + size_, capacity - size_});
    const std::size_t allowed_count = std::min(count, max_message_bytes_ - size_);
    commit_bytes(allowed_count);
    if (allowed_count < count) throw_too_big();
    if (inflater_->is_corrupt()) throw FrameError(kInvalidPayload, "compressed data is corrupt");
  } while (!bytes.empty() || size_ == capacity);
}

void MessageDecoder::reserve_capacity(std::size_t min_capacity, std::size_t max_capacity) {
  if (min_capacity <= buffer_.size()) return;
  SharedBuffer larger(std::min(2 * min_capacity, max_capacity));
  std::copy_n(buffer_.data(), size_, larger.data());
  buffer_ = std::move(larger);
}

void MessageDecoder::commit_bytes(std::size_t count) {
  if (message_opcode_ == Opcode::kText && !validator_.validate({buffer_.data() + size_, count}))
    throw FrameError(kInvalidPayload, "a text message is not valid UTF-8");
  size_ += count;
}

DecodedMessage MessageDecoder::finish_message() {
  if (is_message_compressed_ && !inflater_->is_at_block_boundary()) {
    inflate_bytes(kDeflateTail);
    if (!inflater_->is_at_block_boundary())
      throw FrameError(kInvalidPayload, "compressed data is truncated");
  }
  if (!validator_.is_complete())
    throw FrameError(kInvalidPayload, "a text message ends inside a character");
  DecodedMessage message{*message_opcode_, buffer_.slice(0, size_)};
  buffer_ = {};
  size_ = 0;
  message_opcode_.reset();
  return message;
}

void MessageDecoder::throw_too_big() const {
  throw FrameError(kMessageTooBig,
                   std::format("a message exceeds max_message_bytes ({})", max_message_bytes_));
}

CloseStatus parse_close_payload(std::string_view payload) {
  if (payload.empty()) return {};
  if (payload.size() == 1) throw FrameError(kProtocolError, "a close code is truncated");
  const int code =
      static_cast<unsigned char>(payload[0]) << 8 | static_cast<unsigned char>(payload[1]);
  if (!is_valid_close_code(code))
    throw FrameError(kProtocolError, std::format("the close code ({}) is invalid", code));
  payload.remove_prefix(2);
  if (!is_valid_utf8(payload)) throw FrameError(kInvalidPayload, "a close reason is not UTF-8");
  return {code, std::string(payload)};
}

}  // namespace evco::http::detail
