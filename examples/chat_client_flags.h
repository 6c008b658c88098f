#pragma once

#include <cstddef>
#include <optional>
#include <string>

namespace chat {

struct ClientSettings {
  /// HOST:PORT, for `evco::connect`.
  std::string server;
  /// The limit on consecutive failed connection attempts.
  std::size_t max_attempts = 10;
};

/// Parses chat_client's command line. Returns nullopt after printing the help text for `--help`.
///
/// Throws: examples::UsageError.
std::optional<ClientSettings> parse_client_flags(int argc, char** argv);

}  // namespace chat
