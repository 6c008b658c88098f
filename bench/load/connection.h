#pragma once

#include <evco/bench/common/socket.h>
#include <evco/bench/load/request_sequence.h>
#include <evco/bench/load/tls_client.h>

#include <chrono>
#include <cstdint>
#include <optional>
#include <string_view>

namespace bench {

/// The timeout of each wait for the server.
inline constexpr std::chrono::milliseconds kResponseTimeout{10'000};

/// A server on loopback.
struct Target {
  std::uint16_t port = 0;
  Transport transport = Transport::kTcp;
  TlsClient* tls = nullptr;
};

/// A client that compares its input with the expected bytes. Every call throws on a mismatch, on
/// end of stream, or after `kResponseTimeout`.
class Connection {
 public:
  /// Connects, and completes the TLS handshake if there is one.
  explicit Connection(const Target& target);

  [[nodiscard]] int fd() const { return socket_.get(); }

  /// Waits until the kernel has accepted all of `bytes`.
  void send(std::string_view bytes);

  /// Sets the bytes that must be received next. They must stay valid until then.
  void expect(std::string_view bytes) { expected_ = bytes; }

  /// Verifies the available input without blocking. Returns true if all expected bytes have
  /// arrived.
  bool receive();

  /// Waits for exactly `bytes`.
  void receive_exactly(std::string_view bytes);

  /// Sends the request and waits for the reply.
  void exchange(const Exchange& exchange) {
    send(exchange.request);
    receive_exactly(exchange.reply);
  }

  /// Ends the TLS session, and waits for the server to end it too.
  void shut_down_tls();

 private:
  /// Returns an empty view if no input is available, and nullopt at end of stream. The view is
  /// valid until the next read on any connection.
  std::optional<std::string_view> read_some();

  void wait_for(int events) const;
  void wait_for_tls(int result, const char* call) const;

  Descriptor socket_;
  TlsSession tls_;
  std::string_view expected_;
};

}  // namespace bench
