#include <evco/net/http/websocket/detail/frame.h>

#include <evco/net/http/websocket/detail/deflate.h>
#include <evco/net/http/websocket/message.h>
#include <openssl/rand.h>

#include <cstring>
#include <format>

namespace evco::http::detail {
namespace {

constexpr unsigned kFrameFinalBit = 0x80;
constexpr unsigned kFrameCompressedBit = 0x40;
constexpr unsigned kFrameReservedBits = 0x30;
constexpr unsigned kFrameOpcodeBits = 0x0f;
constexpr unsigned kFrameMaskedBit = 0x80;
constexpr unsigned kFrameLength16 = 126;
constexpr unsigned kFrameLength64 = 127;

/// Returns the size of the shortest extended length field for `payload_size`.
constexpr std::size_t get_extended_length_size(std::uint64_t payload_size) noexcept {
  if (payload_size < kFrameLength16) return 0;
  return payload_size <= UINT16_MAX ? 2 : 8;
}

MaskingKey generate_masking_key() {
  // One call of the generator costs as much as several small messages.
  thread_local std::array<MaskingKey, 64> keys;
  thread_local std::size_t unused_count = 0;
  if (unused_count == 0) {
    generate_random_bytes(reinterpret_cast<char*>(keys.data()), sizeof(keys));
    unused_count = keys.size();
  }
  return keys[--unused_count];
}

}  // namespace

std::size_t parse_frame_header(std::string_view input, FrameHeader& header) {
  if (input.size() < 2) return 0;
  const unsigned first = static_cast<unsigned char>(input[0]);
  const unsigned second = static_cast<unsigned char>(input[1]);
  const unsigned opcode = first & kFrameOpcodeBits;
  const unsigned length = second & ~kFrameMaskedBit;
  if ((first & kFrameReservedBits) != 0) throw FrameError(kProtocolError, "a reserved bit is set");
  if (opcode % 8 > 2)
    throw FrameError(kProtocolError, std::format("the opcode ({}) is reserved", opcode));
  header.opcode = static_cast<Opcode>(opcode);
  header.is_final = (first & kFrameFinalBit) != 0;
  header.is_compressed = (first & kFrameCompressedBit) != 0;
  if (is_control_opcode(header.opcode) && (!header.is_final || length > kMaxControlPayloadBytes))
    throw FrameError(kProtocolError, "a control frame is fragmented or exceeds 125 bytes");

  std::size_t length_size = 0;
  if (length >= kFrameLength16) length_size = length == kFrameLength16 ? 2 : 8;
  const bool is_masked = (second & kFrameMaskedBit) != 0;
  const std::size_t size = 2 + length_size + (is_masked ? sizeof(MaskingKey) : 0);
  if (input.size() < size) return 0;
  header.payload_size = length_size == 0 ? length : 0;
  for (const char byte : input.substr(2, length_size))
    header.payload_size = header.payload_size << 8 | static_cast<unsigned char>(byte);
  if (header.payload_size > INT64_MAX ||
      length_size != get_extended_length_size(header.payload_size)) {
    throw FrameError(kProtocolError, "the encoding of a payload length is invalid");
  }
  header.masking_key.reset();
  if (is_masked)
    input.copy(header.masking_key.emplace().data(), sizeof(MaskingKey), 2 + length_size);
  return size;
}

std::size_t format_frame_header(const FrameHeader& header, char* output) noexcept {
  const std::size_t length_size = get_extended_length_size(header.payload_size);
  std::uint64_t length = header.payload_size;
  if (length_size != 0) length = length_size == 2 ? kFrameLength16 : kFrameLength64;
  output[0] = static_cast<char>((header.is_final ? kFrameFinalBit : 0) |
                                (header.is_compressed ? kFrameCompressedBit : 0) |
                                static_cast<unsigned>(header.opcode));
  output[1] = static_cast<char>((header.masking_key ? kFrameMaskedBit : 0) | length);
  for (std::size_t index = 0; index < length_size; ++index)
    output[2 + index] = static_cast<char>(header.payload_size >> (8 * (length_size - 1 - index)));
  if (!header.masking_key) return 2 + length_size;
  std::memcpy(output + 2 + length_size, header.masking_key->data(), sizeof(MaskingKey));
  return 2 + length_size + sizeof(MaskingKey);
}

void copy_masked(std::string_view input, char* output, MaskingKey key,
                 std::uint64_t offset) noexcept {
  using Block = std::uint32_t __attribute__((vector_size(16)));
  const MaskingKey rotated_key = {key[offset % 4], key[(offset + 1) % 4], key[(offset + 2) % 4],
                                  key[(offset + 3) % 4]};
  std::uint32_t word = 0;
  std::memcpy(&word, rotated_key.data(), sizeof(word));
  std::size_t index = 0;
#pragma GCC unroll 4
  for (; index + sizeof(Block) <= input.size(); index += sizeof(Block)) {
    Block block;
    std::memcpy(&block, input.data() + index, sizeof(block));
    block ^= word;
    std::memcpy(output + index, &block, sizeof(block));
  }
  for (; index < input.size(); ++index)
    output[index] = static_cast<char>(input[index] ^ rotated_key[index % 4]);
}

std::string format_close_payload(int code, std::string_view reason) {
  if (!is_valid_close_code(code)) return {};
  return std::string{static_cast<char>(code >> 8), static_cast<char>(code)}.append(reason);
}

void generate_random_bytes(char* output, std::size_t count) {
  if (RAND_bytes(reinterpret_cast<unsigned char*>(output), static_cast<int>(count)) != 1)
    throw std::runtime_error("WebSocket: RAND_bytes failed");
}

EncodedFrame::EncodedFrame(WebSocketRole sender, Opcode opcode, std::string_view payload,
                           int window_bits)
    : payload_(payload) {
  FrameHeader header{.opcode = opcode};
  if (window_bits != 0) {
    if (const std::optional<BufferSlice> compressed = try_deflate_message(payload, window_bits)) {
      payload_ = *compressed;
      storage_ = compressed->get_buffer();
      header.is_compressed = true;
    }
  }
  if (sender == WebSocketRole::kClient) {
    header.masking_key = generate_masking_key();
    if (!storage_) storage_ = SharedBuffer(payload_.size());
    copy_masked(payload_, storage_.data(), *header.masking_key);
    payload_ = {storage_.data(), payload_.size()};
  }
  header.payload_size = payload_.size();
  header_size_ = static_cast<std::uint8_t>(format_frame_header(header, header_.data()));
}

}  // namespace evco::http::detail
