#include <evco/examples/kv/parser.h>
#include <evco/tests/examples/kv/protocol.h>

#include <format>

namespace evco::test {

std::string encode_bulk(std::string_view text) {
  return std::format("${}\r\n{}\r\n", text.size(), text);
}

std::string encode_array(const Words& words) {
  std::string text = std::format("*{}\r\n", words.size());
  for (const std::string& word : words) text += encode_bulk(word);
  return text;
}

ParseResult parse_in_chunks(std::string_view input, std::size_t chunk_size) {
  ParseResult result;
  kv::Parser parser;
  try {
    for (std::size_t received_size = chunk_size; received_size < input.size() + chunk_size;
         received_size += chunk_size) {
      const std::string_view pending = input.substr(0, received_size).substr(result.consumed_size);
      // It has no spare capacity, so AddressSanitizer sees a read past its end.
      const std::vector<char> copy(pending.begin(), pending.end());
      std::string_view remaining(copy.data(), copy.size());
      while (const auto command = parser.parse(remaining)) {
        result.commands.emplace_back(command->words.begin(), command->words.end());
        result.consumed_size += command->size;
        remaining.remove_prefix(command->size);
      }
      parser.release_words();
    }
  } catch (const kv::ProtocolError& error) {
    result.error = error.what();
  }
  return result;
}

}  // namespace evco::test
