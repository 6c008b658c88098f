#include <evco/examples/chat/line_decoder.h>

#include <algorithm>

namespace chat {
namespace {

// RFC 854, RFC 860 and RFC 1184. UTF-8 never contains the byte kIac.
constexpr unsigned char kTimingMarkOption = 6;
constexpr unsigned char kFirstTelnetCommand = 236;
constexpr unsigned char kSubnegotiationEnd = 240;
constexpr unsigned char kEraseCharacter = 247;
constexpr unsigned char kEraseLine = 248;
constexpr unsigned char kSubnegotiationBegin = 250;
constexpr unsigned char kDo = 253;
constexpr unsigned char kIac = 255;

/// Prevents an unterminated subnegotiation from discarding all later input.
constexpr unsigned kMaxSubnegotiationBytes = 1024;

unsigned char consume_byte(std::string_view& input) {
  const unsigned char byte = input.front();
  input.remove_prefix(1);
  return byte;
}

}  // namespace

LineDecoder::Event LineDecoder::decode(std::string_view& input) {
  Event event = Event::kNeedsInput;
  while (event == Event::kNeedsInput && !input.empty()) {
    switch (state_) {
      case State::kData:
        event = decode_data(input);
        break;
      case State::kCommand:
        decode_command(input);
        break;
      case State::kOption:
      case State::kRequestedOption:
        if (consume_byte(input) == kTimingMarkOption && state_ == State::kRequestedOption) {
          event = Event::kTimingMark;
        }
        state_ = State::kData;
        break;
      case State::kSubnegotiation:
        if (consume_byte(input) == kIac) state_ = State::kSubnegotiationEscape;
        if (++subnegotiation_size_ > kMaxSubnegotiationBytes) state_ = State::kData;
        break;
      case State::kSubnegotiationEscape:
        state_ = consume_byte(input) == kSubnegotiationEnd ? State::kData : State::kSubnegotiation;
        break;
    }
    if (line_.size() > kMaxLineBytes) {
      line_.clear();
      return Event::kLineTooLong;
    }
  }
  return event;
}

LineDecoder::Event LineDecoder::decode_data(std::string_view& input) {
  if (line_.empty() && input.front() == '\0') {  // The second byte of CR NUL.
    input.remove_prefix(1);
    return Event::kNeedsInput;
  }
  const auto is_delimiter = [](unsigned char byte) {
    return byte == '\n' || byte == '\r' || byte == kIac;
  };
  const std::size_t data_size = std::ranges::find_if(input, is_delimiter) - input.begin();
  line_ += input.substr(0, data_size);
  input.remove_prefix(data_size);
  if (input.empty()) return Event::kNeedsInput;
  if (consume_byte(input) == kIac) {
    state_ = State::kCommand;
    return Event::kNeedsInput;
  }
  return line_.empty() ? Event::kNeedsInput : Event::kLine;
}

void LineDecoder::decode_command(std::string_view& input) {
  state_ = State::kData;
  if (static_cast<unsigned char>(input.front()) < kFirstTelnetCommand) {
    line_ += static_cast<char>(kIac);  // Not telnet: a byte of another encoding.
    return;
  }
  const unsigned char command = consume_byte(input);
  if (command == kIac) {
    line_ += static_cast<char>(kIac);
  } else if (command == kEraseCharacter) {
    line_ += '\b';
  } else if (command == kEraseLine) {
    line_.clear();
  } else if (command == kSubnegotiationBegin) {
    state_ = State::kSubnegotiation;
    subnegotiation_size_ = 0;
  } else if (command > kSubnegotiationBegin) {
    state_ = command == kDo ? State::kRequestedOption : State::kOption;
  }
}

}  // namespace chat
