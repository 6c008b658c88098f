#pragma once

#include <evco/net/http/http1/framing.h>
#include <evco/net/http/http1/head_parser.h>

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>
#include <utility>

namespace evco::http::http1 {

/// Separates a body's data from its framing (RFC 9112, sections 6 and 7), with no I/O and no copy.
/// The caller alternates between `parse_framing` and taking up to `get_data_size()` bytes.
class BodyDecoder {
 public:
  /// `limits` applies to the trailers. Chunk extensions may exceed the data by `limits.max_bytes`.
  BodyDecoder(MessageKind kind, BodyFraming framing, HeadLimits limits) noexcept;

  /// Parses the framing at the start of `input`, and returns how many bytes to consume. Trailers
  /// are consumed only once they are complete.
  ///
  /// Throws: `create_message_error` with 400 or 431.
  std::size_t parse_framing(std::string_view input);

  /// Returns how many of the next input bytes are data.
  std::uint64_t get_data_size() const noexcept { return state_ == State::kData ? size_ : 0; }

  /// Records that the caller took `count` bytes, at most `get_data_size()`.
  void consume_data(std::size_t count) noexcept;

  /// Records the end of the input.
  ///
  /// Throws: `create_message_error` with 400 if that truncates the body.
  void finish_input();

  /// Whether the whole body, with its trailers, has been consumed.
  bool is_complete() const noexcept { return state_ == State::kComplete; }

  /// Returns the size of the rest of the body, if that is known.
  std::optional<std::uint64_t> get_remaining_size() const noexcept {
    if (is_complete()) return 0;
    if (framing_kind_ != BodyFraming::Kind::kLength) return std::nullopt;
    return size_;
  }

  /// Returns the trailers of a complete body, once.
  Headers take_trailers() noexcept { return std::move(trailers_); }

 private:
  enum class State : std::uint8_t {
    kFirstDigit,
    kDigits,
    kBeforeSemicolon,
    kExtension,
    kSizeLineFeed,
    kData,
    kDataCarriageReturn,
    kDataLineFeed,
    kTrailers,
    kComplete,
  };

  void parse_framing_byte(char byte);
  void parse_size_byte(char byte);
  void require(bool condition, const char* message) const;

  HeadParser trailer_parser_;
  Headers trailers_;
  std::uint64_t size_;
  // Decreases with each byte of a size line and increases with data, which bounds the overhead.
  std::uint64_t overhead_budget_;
  MessageKind message_kind_;
  BodyFraming::Kind framing_kind_;
  State state_ = State::kData;
};

}  // namespace evco::http::http1
