#pragma once

#include <evco/examples/flags.h>
#include <evco/net/stream/stream.h>
#include <evco/net/tls/tls.h>
#include <evco/runtime/task/task.h>

#include <optional>

namespace examples {

/// `--cert` and `--key`, and the TLS handshake that they enable.
class TlsFlags {
 public:
  void add_to(App& app);

  /// Loads the certificate and the key. Call it once, after the flags are parsed.
  ///
  /// Throws: UsageError for `--key` without `--cert`; std::system_error for an invalid file.
  void load_context();

  /// Returns nullopt without `--cert`.
  const std::optional<evco::tls::Context>& get_context() const noexcept { return context_; }

  /// Performs the handshake and returns the TLS stream. Without `--cert`, returns `client`.
  evco::Task<evco::Stream> accept(evco::Stream client) const;

 private:
  evco::tls::ServerOptions options_;
  std::optional<evco::tls::Context> context_;
};

}  // namespace examples
