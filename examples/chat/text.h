#pragma once

#include <cstddef>
#include <string>
#include <string_view>

// The chat's character classes and normalization, on utf8proc.
namespace chat {

/// U+FFFD, which replaces invalid UTF-8 and control characters.
inline constexpr char32_t kReplacementCharacter = 0xFFFD;

/// Removes the first code point from `text`, which must not be empty, and returns it. For invalid
/// UTF-8 it removes one byte and returns `kReplacementCharacter`.
char32_t consume_code_point(std::string_view& text);

/// Whether `code_point` can end a line, control a terminal or reorder text. False for a tab.
bool is_control(char32_t code_point);

/// Whether `code_point` is displayed as a space or not at all.
bool is_blank(char32_t code_point);

/// Whether `code_point` only selects the shape of adjacent characters, as in emoji and Persian.
bool is_joiner(char32_t code_point);

bool is_combining_mark(char32_t code_point);

/// Returns `text` without leading and trailing blanks.
std::string_view trim_blanks(std::string_view text);

/// Returns the NFC form of `text`, which must be valid UTF-8. Reordering combining marks takes
/// quadratic time, so callers limit the size of `text`.
std::string normalize_nfc(std::string_view text);

/// The same for NFKC_Casefold, which is equal for all spellings of a word: in any letter case or
/// width, composed or decomposed, with or without joiners.
std::string fold_spelling(std::string_view text);

}  // namespace chat
