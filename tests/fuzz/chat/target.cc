// Treats the input as a chat client's bytes. iconv is the reference for valid UTF-8.

#include <evco/examples/chat/line_decoder.h>
#include <evco/examples/chat/name.h>
#include <evco/examples/chat/protocol.h>
#include <evco/examples/chat/text.h>
#include <evco/tests/fuzz/require.h>
#include <iconv.h>

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace {

using chat::Request;

std::optional<std::u32string> decode_utf8(std::string text) {
  static const auto kConverter = iconv_open("UTF-32LE", "UTF-8");
  std::u32string characters(text.size(), 0);
  char* source = text.data();
  char* destination = reinterpret_cast<char*>(characters.data());
  std::size_t input_remaining = text.size();
  std::size_t output_remaining = 4 * text.size();
  if (iconv(kConverter, &source, &input_remaining, &destination, &output_remaining) != 0)
    return std::nullopt;
  characters.resize(characters.size() - output_remaining / 4);
  return characters;
}

bool is_safe(const std::string& text) {
  const auto is_dangerous = [](char32_t code_point) {
    return (code_point < 0x20 && code_point != '\t') ||
           (code_point >= 0x7F && code_point <= 0x9F) ||
           (code_point >= 0x2028 && code_point <= 0x202E) ||
           (code_point >= 0x2066 && code_point <= 0x206F);
  };
  const auto characters = decode_utf8(text);
  return characters && std::ranges::none_of(*characters, is_dangerous);
}

std::optional<Request> try_parse_request(const std::string& line) {
  try {
    return chat::parse_request(line);
  } catch (const chat::CommandError& error) {
    require(is_safe(error.what()), "an error message is safe");
    return std::nullopt;
  }
}

bool are_equal(const std::optional<Request>& left, const std::optional<Request>& right) {
  return left && right ? left->kind == right->kind && left->text == right->text : !left && !right;
}

void check_name(const std::string& input) {
  std::optional<chat::Name> name;
  try {
    name.emplace(input);
  } catch (const chat::CommandError& error) {
    return require(is_safe(error.what()), "an error message is safe");
  }
  std::string text = name->text;
  require(is_safe(text) && !text.empty() && text.size() <= 512 &&
              decode_utf8(chat::normalize_nfc(text))->size() <= 32,
          "a name is short and safe");
  require(text.find_first_of(" \t:") == std::string::npos && text[0] != '*',
          "a name cannot be mistaken for a message");
  for (char& byte : text) {
    if (byte >= 'a' && byte <= 'z') byte -= 'a' - 'A';
  }
  require(chat::Name(" " + text + "\t").key == name->key, "case and padding do not change the key");
}

std::vector<std::string> decode_lines(std::string_view input, std::size_t chunk_size) {
  using Event = chat::LineDecoder::Event;
  chat::LineDecoder decoder;
  std::vector<std::string> lines;
  for (std::size_t offset = 0; offset < input.size(); offset += chunk_size) {
    for (std::string_view chunk = input.substr(offset, chunk_size); !chunk.empty();) {
      const Event event = decoder.decode(chunk);
      if (event == Event::kLineTooLong) return lines;
      if (event == Event::kLine) lines.push_back(decoder.take_line());
    }
  }
  lines.push_back(decoder.take_line());
  return lines;
}

}  // namespace

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const std::string line(data, data + size);
  const std::vector<std::string> lines = decode_lines(line, size + 1);
  require(lines == decode_lines(line, 1), "chunking does not change the lines");
  require(lines == decode_lines("\r\n\xFF\xFD\x03" + line, 7), "negotiation is ignored");
  for (const std::string& decoded : lines) {
    require(decoded.find_first_of("\r\n") == std::string::npos, "a line has no terminator");
  }
  check_name(line);

  const std::optional<Request> request = try_parse_request(line);
  require(are_equal(request, try_parse_request("\uFEFF" + line)), "a byte order mark is ignored");
  if (request) {
    require(is_safe(request->text) && request->text.size() <= 3 * size, "the text is safe");
    check_name(request->text);
  }
  if (is_safe(line))
    require(try_parse_request("x" + line)->text == "x" + line, "safe text is unchanged");
  return 0;
}
