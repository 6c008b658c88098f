#include <evco/net/tls/context.h>
#include <evco/net/tls/detail/config.h>

#include <atomic>
#include <memory>
#include <mutex>
#include <utility>
#include <variant>

namespace evco {

using detail::TlsConfig;

class tls::Context::State {
 public:
  using Options = std::variant<ServerOptions, ClientOptions>;

  explicit State(Options options) : options_(std::move(options)) { load(); }

  void load() {
    const std::lock_guard guard(load_mutex_);
    config_.store(std::visit(
        [](const auto& options) { return std::make_shared<const TlsConfig>(options); }, options_));
  }

  std::shared_ptr<const TlsConfig> get_config() const { return config_.load(); }

 private:
  const Options options_;
  // Serializes `load`, so that older file contents never replace newer ones. Handshakes do not
  // lock it.
  std::mutex load_mutex_;
  std::atomic<std::shared_ptr<const TlsConfig>> config_;
};

tls::Context::Context(std::shared_ptr<State> state) noexcept : state_(std::move(state)) {}

tls::Context tls::Context::server(ServerOptions options) {
  return Context(std::make_shared<State>(std::move(options)));
}

tls::Context tls::Context::client(ClientOptions options) {
  return Context(std::make_shared<State>(std::move(options)));
}

void tls::Context::reload() const { state_->load(); }

std::shared_ptr<const TlsConfig> detail::get_tls_config(const tls::Context& context) {
  return context.state_->get_config();
}

}  // namespace evco
