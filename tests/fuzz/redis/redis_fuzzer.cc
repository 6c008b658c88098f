#include <evco/examples/kv/batch.h>
#include <evco/tests/examples/kv/protocol.h>
#include <evco/tests/fuzz/require.h>

#include <cstdint>
#include <string>

namespace {

/// Each encoded reply must parse as exactly one reply, whatever client input it quotes.
void check_replies(std::string_view input) {
  kv::Parser parser;
  kv::Store store;
  const kv::Batch batch = kv::execute_batch(store, parser, input);
  kv::Encoder encoder;
  for (const kv::Reply& result : batch.replies) {
    const auto [head, body, tail] = encoder.encode(result);
    const std::string reply = std::string(head).append(body).append(tail);
    if (reply.starts_with('$') && reply != "$-1\r\n") {
      require(reply == evco::test::encode_bulk(body), "a bulk reply has the length in its header");
    } else {
      require(reply.ends_with("\r\n") && reply.find_first_of("\r\n") == reply.size() - 2,
              "any other reply is one line");
    }
  }
}

}  // namespace

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  if (size == 0) return 0;
  const std::string_view input(reinterpret_cast<const char*>(data), size);
  const evco::test::ParseResult expected = evco::test::parse_in_chunks(input, size);
  for (const std::size_t chunk_size :
       {std::size_t{1}, size / 2 + 1, std::size_t{2} + data[size - 1]}) {
    require(evco::test::parse_in_chunks(input, chunk_size) == expected,
            "chunking does not change the result");
  }

  std::string arrays;
  for (const evco::test::Words& command : expected.commands)
    arrays += evco::test::encode_array(command);
  require(evco::test::parse_in_chunks(arrays, arrays.size() + 1).commands == expected.commands,
          "the commands, written as arrays, parse to themselves");

  check_replies(input);
  return 0;
}
