#include <evco/examples/chat/name.h>
#include <evco/examples/chat/text.h>

#include <format>

namespace chat {
namespace {

/// A code point decomposes into at most 4, of at most 4 bytes each.
constexpr std::size_t kMaxNameBytes = Name::kMaxLength * 4 * 4;

std::size_t count_code_points(std::string_view text) {
  std::size_t count = 0;
  for (; !text.empty(); ++count) consume_code_point(text);
  return count;
}

}  // namespace

Name::Name(std::string_view input) : text(trim_blanks(input)) {
  for (std::string_view remaining = text; !remaining.empty();) {
    const char32_t code_point = consume_code_point(remaining);
    if (code_point == kReplacementCharacter || is_control(code_point)) {
      throw CommandError("a name must be UTF-8 with no control characters");
    }
    if (is_blank(code_point) && !is_joiner(code_point)) {
      throw CommandError("a name must not contain spaces or invisible characters");
    }
  }
  if (text.size() > kMaxNameBytes || count_code_points(normalize_nfc(text)) > kMaxLength) {
    throw CommandError(std::format("a name must have at most {} characters", kMaxLength));
  }
  key = fold_spelling(text);
  if (key.empty()) throw CommandError("a name must not be empty");
  if (key.contains(':')) throw CommandError("a name must not contain ':'");
  std::string_view remaining = key;
  const char32_t first = consume_code_point(remaining);
  if (first == U'*' || first == U'/' || is_combining_mark(first)) {
    throw CommandError("a name must not start with '*', '/' or a combining mark");
  }
}

}  // namespace chat
