#include <evco/net/stream/detail/stream_core.h>
#include <evco/net/stream/detail/stream_operation.h>
#include <evco/net/tls/detail/config.h>
#include <evco/net/tls/detail/tls_transport.h>
#include <evco/net/tls/tls.h>
#include <evco/runtime/control/timeout.h>

#include <memory>
#include <utility>

namespace evco::tls {
namespace {

using detail::StreamCore;
using detail::TlsConfig;
using detail::TlsTransport;

constexpr const char* kOperation = "TLS handshake with";

/// Puts the layer on the stream and receives until it is established. Receiving is what drives it.
class [[nodiscard]] HandshakeOperation final : public detail::ReadOperation {
 public:
  static constexpr const char* kWaitsFor = "a TLS handshake";

  HandshakeOperation(StreamCore& core, std::unique_ptr<TlsTransport> layer) noexcept
      : ReadOperation(core), layer_(*layer), unattached_(std::move(layer)) {}

 private:
  Started start_on_owner_loop() override {
    if (unattached_) {
      core_.wrap_transport([this](std::unique_ptr<Transport>& next_layer, std::string_view input) {
        unattached_->attach(next_layer, input);
        return std::unique_ptr<Transport>(std::move(unattached_));
      });
    }
    return ReadOperation::start_on_owner_loop();
  }

  bool try_take() override {
    // The last flight waits for the end of the iteration, and so shares a send with the first
    // write.
    if (layer_.get_negotiated()) return true;
    core_.flush();
    if (layer_.get_error()) fail(core_.make_connection_error(layer_.get_error(), kOperation));
    return static_cast<bool>(layer_.get_error());
  }

  void on_eof() override { fail_with(evco::Errc::unexpected_eof); }

  // The stream destroys it only on closing, and a closed stream does not call `try_take`.
  const TlsTransport& layer_;
  std::unique_ptr<TlsTransport> unattached_;
};

/// Throws the stream's own TimedOut, which its server recognizes as a routine failure.
class [[nodiscard]] FailWithTimeoutOperation final : public detail::StreamOperation {
 public:
  explicit FailWithTimeoutOperation(StreamCore& core) noexcept : StreamOperation(core) {}

 private:
  Started start_on_owner_loop() override {
    fail(core_.make_connection_error(std::make_error_code(std::errc::timed_out), kOperation));
    return Started::kDone;
  }

  bool withdraw() noexcept override { return false; }
};

Task<> flush_and_handshake(Stream& stream, std::unique_ptr<TlsTransport> layer) {
  co_await stream.flush();
  co_await HandshakeOperation(detail::get_stream_core(stream), std::move(layer));
}

Task<> run_handshake(Stream& stream, std::shared_ptr<const TlsConfig> config,
                     detail::SslPtr session) {
  const Delay timeout = config->get_handshake_timeout();
  auto layer = std::make_unique<TlsTransport>(std::move(config), std::move(session));
  try {
    const bool is_complete =
        co_await try_with_timeout(timeout, flush_and_handshake(stream, std::move(layer)));
    if (!is_complete) co_await FailWithTimeoutOperation(detail::get_stream_core(stream));
  } catch (...) {
    // Closes normally, since a reset could overtake the alert that names the cause.
    stream = {};
    throw;
  }
}

}  // namespace

// Each takes the stream out of its parameter, which lives as long as the Task does, so that a
// failure closes the connection at once.

Task<Stream> accept(Stream stream, Context context) {
  Stream connection = std::move(stream);
  const std::shared_ptr<const TlsConfig> config = detail::get_tls_config(context);
  co_await run_handshake(connection, config, config->create_server_ssl());
  co_return connection;
}

Task<Stream> connect(Stream stream, Context context, std::string server_name) {
  Stream connection = std::move(stream);
  const std::shared_ptr<const TlsConfig> config = detail::get_tls_config(context);
  co_await run_handshake(connection, config,
                         config->create_client_ssl(server_name, connection.peer_address().port()));
  co_return connection;
}

}  // namespace evco::tls
