#pragma once

// The command line that every benchmark server shares.

#include <chrono>
#include <cstdint>
#include <string>

namespace bench {

inline constexpr const char* kServerHost = "127.0.0.1";
inline constexpr std::chrono::seconds kOperationTimeout{30};

enum class Mode : std::uint8_t {
  kEcho,
  kEchoDeadline,  ///< Echo with `kOperationTimeout` on each read and each write.
  kLines,         ///< Reads a line and writes it back.
  kLinesBatched,  ///< The same, with one write for all the lines of a read.
  kChat,
  kChatBatched,  ///< Chat with one write for all of a member's queued messages.
  kUdpEcho,
  kWork,  ///< Replies to each line with `compute_work_reply`.
};

struct ServerFlags {
  Mode mode = Mode::kEcho;
  std::uint16_t port = 0;
  unsigned threads = 1;
  bool rebalance = false;
  std::string cert;
  std::string key;

  [[nodiscard]] bool is_tls_enabled() const { return !cert.empty(); }
};

/// Prints and flushes the start line that the driver waits for.
void print_listen_address(std::uint16_t port);

/// The body of `main`: parses the flags, calls `serve`, and reports what it throws.
int server_main(int argc, char** argv, void (*serve)(const ServerFlags&));

}  // namespace bench
