#pragma once

#include <string>
#include <string_view>

namespace chat {

/// One parsed line from a client.
struct Request {
  enum class Kind { kEmpty, kText, kWho, kJoin, kQuit };

  Kind kind = Kind::kEmpty;

  /// The message, or the room to join. It is valid UTF-8 with no control characters except tabs.
  std::string text;
};

/// Parses a line from `LineDecoder`. Applies backspaces, removes terminal escape sequences, and
/// replaces other control characters and invalid UTF-8 with U+FFFD.
///
/// Throws: CommandError for an unknown command or invalid arguments.
Request parse_request(std::string_view line);

}  // namespace chat
