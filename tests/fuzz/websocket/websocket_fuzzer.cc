// The first byte selects the role and the compression, the second the size limit, and the third
// seeds the split. The rest is decoded as frames, and also encoded as a message.

#include <evco/net/http/websocket/detail/handshake.h>
#include <evco/net/http/websocket/detail/message_decoder.h>
#include <evco/net/http/websocket/detail/url.h>
#include <evco/tests/fuzz/require.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <random>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace evco::http::detail {
namespace {

struct Configuration {
  WebSocketRole receiver;
  std::size_t max_message_bytes;
  bool allows_compression;
};

struct Outcome {
  bool operator==(const Outcome&) const = default;

  std::vector<std::pair<Opcode, std::string>> messages;
  std::string error;
};

/// Decodes `input` in one piece if `seed` is 0, and otherwise in pieces of random sizes.
Outcome decode_input(const Configuration& configuration, std::string_view input, unsigned seed) {
  MessageDecoder decoder(configuration.receiver, configuration.max_message_bytes,
                         configuration.allows_compression);
  std::minstd_rand generator(seed);
  Outcome outcome;
  std::string buffer;
  try {
    while (!input.empty()) {
      const std::size_t size = seed == 0 ? input.size() : 1 + generator() % seed;
      buffer += input.substr(0, size);
      input.remove_prefix(std::min(size, input.size()));
      std::string_view available = buffer;
      while (const auto message = decoder.decode(available)) {
        if (message->opcode == Opcode::kClose) parse_close_payload(message->payload);
        require(message->opcode != Opcode::kText || is_valid_utf8(message->payload),
                "text is UTF-8");
        require(is_control_opcode(message->opcode) ||
                    message->payload.size() <= configuration.max_message_bytes,
                "a message is within the limit");
        outcome.messages.emplace_back(message->opcode, message->payload);
      }
      require(available.size() < FrameHeader::kMaxBytes + kMaxControlPayloadBytes,
              "the unconsumed input is bounded");
      buffer.erase(0, buffer.size() - available.size());
    }
  } catch (const FrameError& error) {
    outcome.error = error.what();
  }
  return outcome;
}

void check_input(const std::uint8_t* settings, std::string_view input) {
  const bool is_server = (settings[0] & 1) != 0;
  const Configuration configuration{is_server ? WebSocketRole::kServer : WebSocketRole::kClient,
                                    std::size_t{settings[1]} * settings[1], (settings[0] & 2) != 0};
  const unsigned seed = settings[2] + 1U;
  require(decode_input(configuration, input, 0) == decode_input(configuration, input, seed),
          "the split does not change the outcome");

  const EncodedFrame frame(
      is_server ? WebSocketRole::kClient : WebSocketRole::kServer, Opcode::kBinary, input,
      configuration.allows_compression ? kMinWindowBits + settings[0] / 32 : 0);
  const Outcome decoded =
      decode_input({configuration.receiver, input.size(), configuration.allows_compression},
                   std::string(frame.get_header()).append(frame.get_payload()), seed);
  require(decoded == Outcome{{{Opcode::kBinary, std::string(input)}}, {}},
          "an encoded message decodes to itself");

  if (const auto parameters = parse_deflate_parameters(input)) {
    for (const auto bits : {parameters->client_max_window_bits, parameters->server_max_window_bits})
      require(!bits || (*bits >= kMinWindowBits && *bits <= kMaxWindowBits),
              "a window is in range");
  }
  if (!input.starts_with("ws")) return;
  try {
    const WebSocketUrl url = parse_websocket_url(input);
    require(url.target.starts_with('/') && find_control(url.target) == url.target.size(),
            "a target is a path with no control character");
  } catch (const std::invalid_argument&) {
    return;
  }
}

}  // namespace
}  // namespace evco::http::detail

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's entry point.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  if (size >= 3)
    evco::http::detail::check_input(data, {reinterpret_cast<const char*>(data) + 3, size - 3});
  return 0;
}
