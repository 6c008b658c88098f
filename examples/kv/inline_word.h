#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace kv {

/// Removes the next word from an inline command and returns it, or nullopt at the end of `line`. As
/// in Redis, double quotes allow \n, \r, \t, \b, \a and \xHH, and single quotes only \'.
///
/// Throws: ProtocolError if a quote is not closed, or is closed in the middle of a word.
std::optional<std::string> consume_inline_word(std::string_view& line);

}  // namespace kv
