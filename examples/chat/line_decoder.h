#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <utility>

namespace chat {

/// Splits a client's input into lines and removes telnet commands (RFC 854). A line ends at CR or
/// LF, and empty lines are skipped, so LF, CR LF, CR NUL and CR alone each end one line. The result
/// does not depend on how the input is split into reads.
class LineDecoder {
 public:
  static constexpr std::size_t kMaxLineBytes = 64 * 1024;

  /// The reply to `Event::kTimingMark`: IAC WONT TIMING-MARK.
  static constexpr std::string_view kTimingMarkReply = "\xFF\xFC\x06";

  enum class Event {
    kNeedsInput,
    /// `take_line` returns the line.
    kLine,
    /// Telnet sends IAC DO TIMING-MARK after Ctrl-C, and discards all output until the reply.
    kTimingMark,
    /// The line exceeds `kMaxLineBytes`. It is discarded, and decoding must not continue.
    kLineTooLong,
  };

  /// Removes bytes from `input` until an event occurs or `input` is empty.
  Event decode(std::string_view& input);

  /// Returns the current line, complete or not, and starts a new one.
  std::string take_line() { return std::exchange(line_, {}); }

  bool has_partial_line() const { return !line_.empty(); }

 private:
  enum class State {
    kData,
    kCommand,               // After IAC.
    kOption,                // After IAC and WILL, WONT or DONT.
    kRequestedOption,       // After IAC DO.
    kSubnegotiation,        // After IAC SB.
    kSubnegotiationEscape,  // After IAC within a subnegotiation.
  };

  Event decode_data(std::string_view& input);
  void decode_command(std::string_view& input);

  std::string line_;
  State state_ = State::kData;
  unsigned subnegotiation_size_ = 0;
};

}  // namespace chat
