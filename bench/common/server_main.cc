#include <evco/bench/common/server_main.h>

#include <CLI/CLI.hpp>
#include <cstdint>
#include <exception>
#include <iostream>
#include <map>
#include <string>

namespace bench {

void print_listen_address(std::uint16_t port) {
  std::cout << "listening on " << kServerHost << ':' << port << '\n' << std::flush;
}

int server_main(int argc, char** argv, void (*serve)(const ServerFlags&)) try {
  const std::map<std::string, Mode> modes{
      {"echo", Mode::kEcho},        {"echo-deadline", Mode::kEchoDeadline},
      {"lines", Mode::kLines},      {"lines-batched", Mode::kLinesBatched},
      {"chat", Mode::kChat},        {"chat-batched", Mode::kChatBatched},
      {"udp-echo", Mode::kUdpEcho}, {"work", Mode::kWork},
  };
  ServerFlags flags;
  std::string mode;
  CLI::App app("A benchmark server on loopback");
  app.add_option("--mode", mode, "The protocol to serve")->required()->check(CLI::IsMember(modes));
  app.add_option("--port", flags.port, "The port; 0 selects an ephemeral port");
  app.add_option("--threads", flags.threads, "The number of server threads")
      ->check(CLI::PositiveNumber);
  app.add_flag("--rebalance", flags.rebalance, "Move busy connections between loops");
  auto* cert = app.add_option("--cert", flags.cert, "Serve TLS with this PEM certificate");
  auto* key = app.add_option("--key", flags.key, "The certificate's PEM key");
  cert->needs(key);
  key->needs(cert);
  CLI11_PARSE(app, argc, argv);
  flags.mode = modes.at(mode);
  serve(flags);
  return 0;
} catch (const std::exception& error) {
  std::cerr << "server: " << error.what() << '\n';
  return 1;
}

}  // namespace bench
