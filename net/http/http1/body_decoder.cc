#include <evco/net/http/http1/body_decoder.h>
#include <evco/net/http/message/detail/syntax.h>

namespace evco::http::http1 {

BodyDecoder::BodyDecoder(MessageKind kind, BodyFraming framing, HeadLimits limits) noexcept
    : trailer_parser_(kind, limits, HeadParser::Section::kTrailers),
      size_(framing.kind == BodyFraming::Kind::kUntilClose ? UINT64_MAX : framing.length),
      overhead_budget_(limits.max_bytes),
      message_kind_(kind),
      framing_kind_(framing.kind) {
  if (framing.is_empty()) state_ = State::kComplete;
  if (framing.kind == BodyFraming::Kind::kChunked) state_ = State::kFirstDigit;
}

std::size_t BodyDecoder::parse_framing(std::string_view input) {
  std::size_t offset = 0;
  while (state_ != State::kData && state_ != State::kComplete && offset < input.size()) {
    if (state_ != State::kTrailers) {
      parse_framing_byte(input[offset++]);
      continue;
    }
    if (!trailer_parser_.parse(input.substr(offset))) break;
    trailers_ = trailer_parser_.copy_headers();
    offset += trailer_parser_.get_size();
    state_ = State::kComplete;
  }
  return offset;
}

void BodyDecoder::parse_framing_byte(char byte) {
  // Enough for a zero-padded size, so that small chunks with no extension never exhaust the budget.
  constexpr std::uint64_t kOverheadPerChunk = 18;
  if (state_ == State::kDataCarriageReturn) {
    require(byte == '\r', "a chunk is longer than its size");
    state_ = State::kDataLineFeed;
  } else if (state_ == State::kDataLineFeed) {
    require(byte == '\n', "a chunk does not end in CRLF");
    overhead_budget_ += kOverheadPerChunk;
    state_ = State::kFirstDigit;
  } else if (state_ == State::kSizeLineFeed) {
    require(byte == '\n', "a chunk's size line does not end in CRLF");
    state_ = size_ == 0 ? State::kTrailers : State::kData;
  } else {
    require(overhead_budget_-- != 0, "the chunk extensions exceed their limit");
    parse_size_byte(byte);
  }
}

void BodyDecoder::parse_size_byte(char byte) {
  const int digit = detail::parse_hex_digit(byte);
  if (state_ == State::kExtension) {
    require(byte == '\r' || !detail::is_control(byte), "a chunk extension has a control character");
    if (byte == '\r') state_ = State::kSizeLineFeed;
  } else if (digit >= 0 && state_ != State::kBeforeSemicolon) {
    require(size_ <= INT64_MAX / 16, "a chunk's size overflows");
    size_ = size_ * 16 + static_cast<std::uint64_t>(digit);
    state_ = State::kDigits;
  } else if (byte == '\r' && state_ == State::kDigits) {
    state_ = State::kSizeLineFeed;
  } else {
    require(state_ != State::kFirstDigit && (byte == ';' || detail::is_whitespace(byte)),
            "a chunk's size is malformed");
    state_ = byte == ';' ? State::kExtension : State::kBeforeSemicolon;
  }
}

void BodyDecoder::consume_data(std::size_t count) noexcept {
  size_ -= count;
  overhead_budget_ += count;
  if (size_ != 0) return;
  state_ =
      framing_kind_ == BodyFraming::Kind::kChunked ? State::kDataCarriageReturn : State::kComplete;
}

void BodyDecoder::finish_input() {
  require(is_complete() || framing_kind_ == BodyFraming::Kind::kUntilClose,
          "the connection ended before the end of the body");
  state_ = State::kComplete;
}

void BodyDecoder::require(bool condition, const char* message) const {
  if (!condition) [[unlikely]]
    throw create_message_error(message_kind_, kBadRequest, message);
}

}  // namespace evco::http::http1
