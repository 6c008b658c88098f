#pragma once

#include <evco/net/tls/detail/config.h>
#include <evco/net/tls/detail/failure.h>
#include <evco/net/tls/detail/openssl.h>
#include <evco/net/tls/detail/transport_bio.h>
#include <evco/net/tls/options.h>
#include <evco/net/transport/transport.h>

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <new>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <system_error>
#include <utility>

namespace evco::detail {

/// A copy of what the handshake negotiated, since only the stream's loop may use the session.
struct Negotiated {
  tls::Version version = tls::Version::kTls13;
  bool resumed = false;
  const char* cipher = "";
  std::string alpn;
  std::string server_name;
  std::shared_ptr<X509> peer;
};

/// TLS on top of another transport. `receive` drives the handshake, and `send` takes data only
/// once that is over.
class TlsTransport final : public Transport {
 public:
  TlsTransport(std::shared_ptr<const TlsConfig> config, SslPtr session);

  /// Precedes any other call. See `TransportBio::attach`.
  void attach(std::unique_ptr<Transport>& next_layer, std::string_view unread_input) {
    bio_.attach(next_layer, unread_input);
  }

  /// Set by the end of the handshake, and never changed.
  const std::optional<Negotiated>& get_negotiated() const noexcept { return negotiated_; }
  /// What has ended the input, other than the peer's close_notify.
  std::error_code get_error() const noexcept { return failure_.code; }

  int get_descriptor() const noexcept override { return bio_.get_next_layer().get_descriptor(); }
  void set_ready_callback(const ReadyCallback& callback) noexcept override { on_ready_ = callback; }
  IoResult receive(std::span<char> buffer) noexcept override {
    return call_guarded([&] { return receive_records(buffer); });
  }
  IoResult send(std::span<const iovec> parts) noexcept override {
    return call_guarded([&] { return send_records(parts); });
  }
  std::size_t get_pending_output_size() const noexcept override {
    return bio_.get_pending_output_size();
  }
  IoResult shutdown_write() noexcept override {
    return call_guarded([this] { return send_close_notify(); });
  }
  std::size_t get_unacknowledged_output_size() const noexcept override {
    return bio_.get_next_layer().get_unacknowledged_output_size();
  }
  std::size_t get_queued_output_size() const noexcept override {
    return bio_.get_next_layer().get_queued_output_size();
  }
  void set_options(const SocketOptions& options) override {
    bio_.get_next_layer().set_options(options);
  }
  IoResult poll_disconnect() noexcept override { return bio_.get_next_layer().poll_disconnect(); }
  void abort() noexcept override { bio_.get_next_layer().abort(); }
  std::string get_error_details() const override { return failure_.details; }

 private:
  /// Turns an allocation failure into a failure of this connection.
  template <std::invocable Function>
  IoResult call_guarded(Function function) noexcept {
    try {
      return function();
    } catch (const std::bad_alloc&) {
      is_broken_ = true;
      failure_.code = make_error_code(std::errc::not_enough_memory);
      return {.error = failure_.code};
    }
  }

  IoResult receive_records(std::span<char> buffer);
  bool do_handshake();
  IoResult decrypt(std::span<char> buffer);
  IoResult classify_read_failure();
  void release_buffers();
  void record_failure();

  IoResult send_records(std::span<const iovec> parts);
  IoResult send_close_notify();
  IoResult prepare_to_write();
  std::size_t encrypt(std::span<const iovec> parts);
  bool write_record(std::string_view bytes);
  IoResult flush();

  std::shared_ptr<const TlsConfig> config_;
  TransportBio bio_;
  SslPtr session_;
  std::optional<Negotiated> negotiated_;
  TlsFailure failure_;
  ReadyCallback on_ready_;
  std::uint64_t records_with_key_ = 0;
  bool is_broken_ = false;         // The session must not be used again, in either direction.
  bool has_pending_data_ = false;  // The BIO's output is more than TLS's own messages.
  bool has_sent_data_ = false;
};

}  // namespace evco::detail
