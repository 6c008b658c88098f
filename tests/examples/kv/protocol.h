#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace evco::test {

using Words = std::vector<std::string>;

std::string encode_bulk(std::string_view text);
std::string encode_array(const Words& words);

/// A parser's complete output for one input.
struct ParseResult {
  std::vector<Words> commands;
  std::size_t consumed_size = 0;
  std::string error;

  bool operator==(const ParseResult&) const = default;
};

/// Passes a parser `chunk_size` more bytes at a time, each time at a new address.
ParseResult parse_in_chunks(std::string_view input, std::size_t chunk_size);

}  // namespace evco::test
