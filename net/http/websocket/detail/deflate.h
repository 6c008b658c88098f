#pragma once

// The payload transformation of permessage-deflate (RFC 7692, section 7.2).

#include <evco/runtime/base/buffer_slice.h>

#include <cstddef>
#include <memory>
#include <optional>
#include <span>
#include <string_view>

namespace evco::http::detail {

inline constexpr int kMinWindowBits = 8;
inline constexpr int kMaxWindowBits = 15;

/// The end of an empty stored block, which the sender removes and the receiver appends.
inline constexpr std::string_view kDeflateTail("\x00\x00\xff\xff", 4);

/// Compresses `message` with a window of 2^`window_bits` bytes and no context from earlier
/// messages, so a thread needs one compressor and a send that fails leaves no state. Returns
/// nullopt if the message is better sent as it is.
std::optional<BufferSlice> try_deflate_message(std::string_view message, int window_bits);

/// Decompresses the messages of one connection, which may refer to earlier ones.
class MessageInflater {
 public:
  MessageInflater();
  MessageInflater(const MessageInflater&) = delete;
  ~MessageInflater();

  /// Consumes a prefix of `input`, and returns the number of bytes written to `output`. Call it
  /// again if input remains or `output` is full, unless `is_corrupt()`.
  std::size_t inflate_some(std::string_view& input, std::span<char> output);

  bool is_corrupt() const noexcept { return is_corrupt_; }

  /// Whether the input so far ends between two DEFLATE blocks, as a whole message must.
  bool is_at_block_boundary() const noexcept { return is_at_block_boundary_; }

 private:
  struct State;

  std::unique_ptr<State> state_;
  bool is_corrupt_ = false;
  bool is_at_block_boundary_ = true;
};

}  // namespace evco::http::detail
