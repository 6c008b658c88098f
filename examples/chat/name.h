#pragma once

#include <cstddef>
#include <stdexcept>
#include <string>
#include <string_view>

namespace chat {

/// An invalid request. The client receives "* error: " and the message, and the session continues.
class CommandError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// The name of a member or a room.
struct Name {
  /// In code points of the NFC form.
  static constexpr std::size_t kMaxLength = 32;

  /// Throws: CommandError if `input` could be mistaken for a message, a command or another name.
  explicit Name(std::string_view input);

  /// The client's spelling, trimmed.
  std::string text;

  /// Equal for equivalent spellings; see `fold_spelling`.
  std::string key;
};

}  // namespace chat
