#pragma once

#include <cstddef>
#include <cstdint>
#include <forward_list>
#include <optional>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace kv {

inline constexpr std::size_t kMaxValueBytes = 64 * 1024 * 1024;
inline constexpr std::size_t kMaxCommandBytes = 2 * kMaxValueBytes;
inline constexpr std::size_t kMaxWordCount = 1024 * 1024;
inline constexpr std::size_t kMaxInlineCommandBytes = 64 * 1024;

/// Input after which the start of the next command cannot be found.
class ProtocolError : public std::runtime_error {
 public:
  explicit ProtocolError(const std::string& cause) : runtime_error("Protocol error: " + cause) {}
};

struct Command {
  /// Empty for a blank line or an empty array.
  std::span<const std::string_view> words;
  /// The number of input bytes that the command occupies.
  std::size_t size = 0;
};

/// Parses Redis commands in place: arrays of bulk strings, and inline commands with quoting.
class Parser {
 public:
  /// Returns the command at the start of `input`, or nullopt if it is incomplete. In that case the
  /// next call must pass the same bytes and any that followed, at any address. Parsing resumes
  /// where it stopped, so a command that arrives in chunks takes linear time.
  ///
  /// The list of words is valid until the next call. Each word is valid until
  /// `release_words`, for as long as `input` is.
  ///
  /// Throws: ProtocolError. A length over a limit is rejected as soon as its header arrives.
  std::optional<Command> parse(std::string_view input);

  /// Frees the memory of the commands returned so far.
  void release_words() noexcept;

 private:
  bool parse_array(std::string_view input);
  bool parse_inline(std::string_view input);

  /// The validated prefix of the current command, and the number of words after it.
  std::size_t parsed_size_ = 0;
  std::int64_t remaining_word_count_ = 0;

  std::vector<std::string_view> words_;
  /// The words of inline commands, unquoted.
  std::forward_list<std::string> inline_words_;
};

}  // namespace kv
