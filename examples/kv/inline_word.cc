#include <evco/examples/kv/inline_word.h>
#include <evco/examples/kv/parser.h>
#include <evco/examples/parse_integer.h>

namespace kv {
namespace {

/// Redis skips any of these between words, but only the first set ends an unquoted word.
constexpr std::string_view kWordDelimiters = " \t\r";
constexpr std::string_view kInlineWhiteSpace = " \t\r\v\f";

bool starts_with_any(std::string_view text, std::string_view characters) {
  return !text.empty() && characters.contains(text[0]);
}

char consume_byte(std::string_view& text) {
  if (text.empty()) throw ProtocolError("unbalanced quotes in request");
  const char byte = text[0];
  text.remove_prefix(1);
  return byte;
}

/// Consumes what follows a backslash, and returns the byte that it denotes.
char consume_escape(std::string_view& text) {
  const char letter = consume_byte(text);
  if (letter == 'x' && text.size() >= 2) {
    if (const auto byte = examples::parse_integer<unsigned char>(text.substr(0, 2), 16)) {
      text.remove_prefix(2);
      return static_cast<char>(*byte);
    }
  }
  const std::size_t index = std::string_view("nrtba").find(letter);
  return index == std::string_view::npos ? letter : "\n\r\t\b\a"[index];
}

/// Consumes `text` through the closing `quote`, and appends the unescaped contents to `word`.
void consume_quoted(std::string_view& text, char quote, std::string& word) {
  for (char byte = consume_byte(text); byte != quote; byte = consume_byte(text)) {
    if (byte == '\\' && (quote == '"' || text.starts_with('\''))) byte = consume_escape(text);
    word += byte;
  }
  if (!text.empty() && !starts_with_any(text, kInlineWhiteSpace)) {
    throw ProtocolError("unbalanced quotes in request");
  }
}

}  // namespace

std::optional<std::string> consume_inline_word(std::string_view& line) {
  while (starts_with_any(line, kInlineWhiteSpace)) line.remove_prefix(1);
  if (line.empty()) return std::nullopt;
  std::string word;
  while (!line.empty() && !starts_with_any(line, kWordDelimiters)) {
    const char byte = consume_byte(line);
    if (byte == '"' || byte == '\'') {
      consume_quoted(line, byte, word);
      break;
    }
    word += byte;
  }
  return word;
}

}  // namespace kv
