#pragma once

#include <evco/net/tls/errors.h>
#include <evco/net/tls/options.h>

#include <memory>

namespace evco {

namespace tls {
class Context;
}

namespace detail {

class TlsConfig;

/// Returns the configuration that `context` loaded most recently.
std::shared_ptr<const TlsConfig> get_tls_config(const tls::Context& context);

}  // namespace detail

namespace tls {

/// The certificates and settings of one side, for any number of connections. Construction reads
/// files on the calling thread and takes milliseconds, so construct it once. A client context also
/// holds the session cache.
///
/// Throws: std::system_error with an `Errc` and the file or option name; std::invalid_argument for
/// inconsistent options.
/// Thread safety: copies share one state, and any thread may use them at any time.
class Context {
 public:
  /// Creates a context that accepts connections with the certificates in `options`.
  static Context server(ServerOptions options);

  /// By default a client verifies the server's chain against the system's roots, and its name.
  static Context client(ClientOptions options = {});

  // Moving copies, so that no handle is ever empty.
  Context(const Context&) = default;
  Context& operator=(const Context&) = default;

  /// Reads all of the files again. Later handshakes use the new contents, and resume no earlier
  /// session; open connections are unaffected. If it throws, the context is unchanged.
  void reload() const;

 private:
  class State;

  friend std::shared_ptr<const detail::TlsConfig> detail::get_tls_config(const Context& context);

  explicit Context(std::shared_ptr<State> state) noexcept;

  std::shared_ptr<State> state_;
};

}  // namespace tls
}  // namespace evco
