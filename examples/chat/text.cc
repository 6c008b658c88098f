#include <evco/examples/chat/text.h>
#include <utf8proc.h>

#include <cstdlib>
#include <format>
#include <memory>
#include <stdexcept>

namespace chat {
namespace {

constexpr bool is_in_range(char32_t code_point, char32_t first, char32_t last) {
  return code_point >= first && code_point <= last;
}

const utf8proc_uint8_t* get_bytes(std::string_view text) {
  return reinterpret_cast<const utf8proc_uint8_t*>(text.data());
}

std::string map_text(std::string_view text, int options) {
  utf8proc_uint8_t* output = nullptr;
  const utf8proc_ssize_t size = utf8proc_map(get_bytes(text), std::ssize(text), &output,
                                             static_cast<utf8proc_option_t>(options));
  const std::unique_ptr<utf8proc_uint8_t, void (*)(void*)> owner(output, std::free);
  if (size < 0) throw std::runtime_error(std::format("utf8proc_map: {}", utf8proc_errmsg(size)));
  return {reinterpret_cast<const char*>(output), static_cast<std::size_t>(size)};
}

}  // namespace

char32_t consume_code_point(std::string_view& text) {
  utf8proc_int32_t code_point = 0;
  const utf8proc_ssize_t size = utf8proc_iterate(get_bytes(text), std::ssize(text), &code_point);
  text.remove_prefix(size > 0 ? size : 1);
  return size > 0 ? static_cast<char32_t>(code_point) : kReplacementCharacter;
}

bool is_control(char32_t code_point) {
  return (utf8proc_category(code_point) == UTF8PROC_CATEGORY_CC && code_point != U'\t') ||
         is_in_range(code_point, 0x2028, 0x202E) ||  // Separators, bidi embeddings and overrides.
         is_in_range(code_point, 0x2066, 0x206F);    // Bidi isolates, deprecated format controls.
}

bool is_blank(char32_t code_point) {
  constexpr char32_t kBlankBraillePattern = 0x2800;
  const utf8proc_property_t& property = *utf8proc_get_property(code_point);
  if (property.category == UTF8PROC_CATEGORY_ZS || property.ignorable) return true;
  // utf8proc has no properties for the unassigned code points that Unicode reserves as invisible.
  return code_point == U'\t' || code_point == kBlankBraillePattern || code_point == 0x2065 ||
         is_in_range(code_point, 0xFFF0, 0xFFFB) || is_in_range(code_point, 0xE0000, 0xE0FFF);
}

bool is_joiner(char32_t code_point) {
  return is_in_range(code_point, 0x200C, 0x200D) ||  // Zero-width non-joiner and joiner.
         is_in_range(code_point, 0xFE00, 0xFE0F);    // Variation selectors.
}

bool is_combining_mark(char32_t code_point) {
  const utf8proc_category_t category = utf8proc_category(code_point);
  return category == UTF8PROC_CATEGORY_MN || category == UTF8PROC_CATEGORY_ME;
}

std::string_view trim_blanks(std::string_view text) {
  const char* begin = nullptr;
  const char* end = nullptr;
  while (!text.empty()) {
    const bool follows_visible_character = text.data() == end;
    const char* const position = text.data();
    const char32_t code_point = consume_code_point(text);
    if (is_blank(code_point) && !(is_joiner(code_point) && follows_visible_character)) continue;
    if (begin == nullptr) begin = position;
    end = text.data();
  }
  return {begin, end};
}

std::string normalize_nfc(std::string_view text) {
  return map_text(text, UTF8PROC_STABLE | UTF8PROC_COMPOSE);
}

std::string fold_spelling(std::string_view text) {
  // Case folding depends on the order of combining marks, so NFC comes first.
  return map_text(normalize_nfc(text), UTF8PROC_STABLE | UTF8PROC_COMPOSE | UTF8PROC_COMPAT |
                                           UTF8PROC_CASEFOLD | UTF8PROC_IGNORE);
}

}  // namespace chat
