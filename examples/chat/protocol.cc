#include <evco/examples/chat/name.h>
#include <evco/examples/chat/protocol.h>
#include <evco/examples/chat/text.h>

#include <algorithm>
#include <cstddef>
#include <optional>
#include <utility>

namespace chat {
namespace {

/// Returns the size of the ECMA-48 escape sequence at the start of `text`, or zero.
std::size_t get_escape_sequence_size(std::string_view text) {
  if (text.size() < 3 || text[0] != '\x1B') return 0;
  const auto is_between = [text](std::size_t index, char first, char last) {
    return index < text.size() && text[index] >= first && text[index] <= last;
  };
  if (text[1] == ']') {  // OSC, such as a hyperlink. It ends with BEL or with ESC '\'.
    const std::size_t end = text.find_first_of("\a\x1B", 2);
    if (end == std::string_view::npos) return 0;
    if (text[end] == '\a') return end + 1;
    return is_between(end + 1, '\\', '\\') ? end + 2 : 0;
  }
  std::size_t index = 1;
  if (text[1] == '[' || text[1] == 'O') {  // CSI and SS3: colors, cursor and function keys.
    ++index;
    while (is_between(index, '0', '?')) ++index;
  }
  while (is_between(index, ' ', '/')) ++index;  // Also a character set selection, as in ESC ( B.
  return index > 1 && is_between(index, '0', '~') ? index + 1 : 0;
}

/// Whether `code_point` begins or ends a bidi embedding or isolate. Phones and browsers put these
/// around copied text.
bool is_bidi_delimiter(char32_t code_point) {
  return (code_point >= 0x202A && code_point <= 0x202C) ||
         (code_point >= 0x2066 && code_point <= 0x2069);
}

/// Erases the last character of `text`, which is valid UTF-8, with its combining marks.
void erase_last_character(std::string& text) {
  while (!text.empty()) {
    std::size_t begin = text.size() - 1;
    while ((text[begin] & 0xC0) == 0x80) --begin;
    std::string_view last = std::string_view(text).substr(begin);
    const char32_t code_point = consume_code_point(last);
    text.resize(begin);
    if (!is_combining_mark(code_point) && !is_joiner(code_point)) return;
  }
}

std::string sanitize_line(std::string_view line) {
  constexpr char32_t kByteOrderMark = 0xFEFF;
  const auto is_printable_ascii = [](char byte) { return byte >= ' ' && byte <= '~'; };
  std::string output;
  while (!line.empty()) {
    const std::string_view remaining = line;
    if (const std::size_t size =
            std::ranges::find_if_not(line, is_printable_ascii) - line.begin()) {
      output += line.substr(0, size);
      line.remove_prefix(size);
    } else if (const std::size_t sequence_size = get_escape_sequence_size(line)) {
      line.remove_prefix(sequence_size);
    } else if (const char32_t code_point = consume_code_point(line);
               code_point == U'\b' || code_point == U'\x7F') {
      erase_last_character(output);
    } else if (is_bidi_delimiter(code_point) || (code_point == kByteOrderMark && output.empty())) {
      continue;
    } else if (code_point == kReplacementCharacter || is_control(code_point)) {
      output += "\uFFFD";
    } else {
      output += remaining.substr(0, remaining.size() - line.size());
    }
  }
  return output;
}

/// Parses the text after a slash. Returns nullopt if it is not a valid command.
std::optional<Request> parse_command(std::string_view text) {
  constexpr std::size_t kMaxCommandNameBytes = 32;
  text = trim_blanks(text);
  std::string_view remaining = text;
  std::size_t name_size = 0;
  while (!remaining.empty() && !is_blank(consume_code_point(remaining))) {
    name_size = text.size() - remaining.size();
  }
  if (name_size > kMaxCommandNameBytes) return std::nullopt;
  const std::string name = fold_spelling(text.substr(0, name_size));
  const std::string_view argument = trim_blanks(remaining);
  if (name == "join" && !argument.empty()) {
    return Request{Request::Kind::kJoin, std::string(argument)};
  }
  if (name == "who" && argument.empty()) return Request{Request::Kind::kWho};
  if (name == "quit") return Request{Request::Kind::kQuit};
  return std::nullopt;
}

}  // namespace

Request parse_request(std::string_view line) {
  constexpr char32_t kFullWidthSlash = 0xFF0F;
  std::string text = sanitize_line(line);
  std::string_view remaining = text;
  char32_t first = U' ';
  while (is_blank(first) && !remaining.empty()) first = consume_code_point(remaining);
  if (is_blank(first)) return {};

  if (first == U'/' && remaining.starts_with('/')) {
    text.erase(text.size() - remaining.size(), 1);
  } else if (first == U'/' || first == kFullWidthSlash) {
    if (std::optional<Request> command = parse_command(remaining)) return std::move(*command);
    // East Asian input methods produce the full-width slash, which also starts ordinary text.
    if (first == U'/') {
      throw CommandError("the commands are /who, /join ROOM and /quit; start with // to send a /");
    }
  }
  return {Request::Kind::kText, std::move(text)};
}

}  // namespace chat
