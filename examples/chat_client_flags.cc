#include <evco/examples/chat_client_flags.h>
#include <evco/examples/flag_values.h>
#include <evco/examples/flags.h>
#include <evco/examples/parse_integer.h>
#include <getopt.h>

#include <array>
#include <cstdint>
#include <cstdio>
#include <format>
#include <stdexcept>
#include <string_view>

namespace chat {
namespace {

constexpr const char* kClientHelp =
    R"(A client for chat_server. The first line of input is your name.
Usage: chat_client [OPTIONS]

  --host HOST       The server's name or IP address. Default: 127.0.0.1.
  --port PORT       Default: 7001.
  --attempts COUNT  Exits after this many consecutive failures to connect. Default: 10.
  --help            Prints this text.
)";

std::size_t parse_attempt_count(std::string_view text) {
  const std::size_t count = examples::parse_integer<std::size_t>(text).value_or(0);
  if (count == 0) throw std::invalid_argument(std::format("{:?} is not a positive integer", text));
  return count;
}

}  // namespace

std::optional<ClientSettings> parse_client_flags(int argc, char** argv) {
  constexpr std::array<option, 5> kOptions{{{"host", required_argument, nullptr, 'H'},
                                            {"port", required_argument, nullptr, 'p'},
                                            {"attempts", required_argument, nullptr, 'a'},
                                            {"help", no_argument, nullptr, 'h'}}};
  ClientSettings settings;
  std::string host = "127.0.0.1";
  std::uint16_t port = 7001;
  for (;;) {
    const char* const argument = argv[optind];
    // NOLINTNEXTLINE(concurrency-mt-unsafe): no other thread exists yet.
    const int flag = getopt_long(argc, argv, "+:h", kOptions.data(), nullptr);
    if (flag == -1) break;
    if (flag == 'h') {
      std::fputs(kClientHelp, stdout);
      return std::nullopt;
    }
    try {
      if (flag == ':') throw std::invalid_argument("a value is required");
      if (flag == '?') throw std::invalid_argument("unknown flag");
      if (flag == 'H') host = optarg;
      if (flag == 'p') port = examples::parse_port(optarg);
      if (flag == 'a') settings.max_attempts = parse_attempt_count(optarg);
      if (port == 0) throw std::invalid_argument("the port must not be 0");
    } catch (const std::invalid_argument& error) {
      throw examples::UsageError(std::format("{}: {}", argument, error.what()));
    }
  }
  if (optind < argc) throw examples::UsageError(std::format("{}: unknown argument", argv[optind]));
  if (host.contains(':') && !host.starts_with('[')) host = std::format("[{}]", host);
  settings.server = std::format("{}:{}", host, port);
  return settings;
}

}  // namespace chat
