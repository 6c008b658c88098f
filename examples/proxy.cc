#include <evco/evco.h>
#include <evco/examples/app.h>
#include <evco/examples/flag_values.h>
#include <evco/examples/tls_flags.h>
#include <sys/resource.h>

#include <algorithm>
#include <chrono>
#include <format>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace {

struct ProxyConfig {
  std::string upstream;
  evco::Delay connect_timeout = std::chrono::seconds(10);
  examples::TlsFlags tls;
};

// [forward]
evco::Task<> forward_connection(const ProxyConfig& config, evco::Stream client) {
  client = co_await config.tls.accept(std::move(client));
  std::optional<evco::Stream> upstream;
  try {
    upstream =
        co_await evco::try_with_timeout(config.connect_timeout, evco::connect(config.upstream));
    if (!upstream) throw evco::TimedOut("connect to " + config.upstream);
  } catch (...) {
    client.abort();  // A clean close would look like an empty response from the upstream.
    throw;
  }
  co_await evco::relay(client, *upstream);
}
// [/forward]

/// Fails the startup if the upstream is malformed, has no address, or is the proxy itself.
evco::Task<> validate_upstream(const ProxyConfig& config, evco::Address listen_address) {
  std::optional<std::vector<evco::Address>> addresses;
  try {
    addresses =
        co_await evco::try_with_timeout(config.connect_timeout, evco::resolve(config.upstream));
  } catch (const std::invalid_argument& error) {
    throw examples::UsageError(std::format("--upstream: {}", error.what()));
  }
  if (!addresses) throw evco::TimedOut("resolve " + config.upstream);

  const bool is_wildcard = listen_address.host() == "0.0.0.0" || listen_address.host() == "::";
  const evco::Address own_address =
      is_wildcard ? evco::Address("127.0.0.1", listen_address.port()) : listen_address;
  if (std::ranges::contains(*addresses, own_address)) {
    throw examples::UsageError(
        std::format("--upstream: value ({:?}) is the proxy's own address", config.upstream));
  }
}

/// Each client uses two descriptors; a server's default limit assumes one.
std::size_t compute_connection_limit() {
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  const rlim_t reserved = 16 + 4 * evco::Loop::current()->runtime().size() + limit.rlim_cur / 16;
  return std::max<rlim_t>((limit.rlim_cur - std::min(reserved, limit.rlim_cur)) / 2, 1);
}

}  // namespace

int main(int argc, char** argv) {
  ProxyConfig config;
  const auto set_upstream = [&](std::string_view value) {
    config.upstream = examples::parse_host_and_port(value);
  };
  const auto set_connect_timeout = [&](std::string_view value) {
    config.connect_timeout = examples::parse_timeout(value);
  };
  examples::App app{.description = "Forwards each connection to another server.",
                    .default_port = 7003};
  app.flags.push_back({.name = "--upstream",
                       .value_name = "HOST:PORT",
                       .help = "The server to which connections are forwarded.",
                       .set_value = set_upstream,
                       .required = true});
  app.flags.push_back({.name = "--connect-timeout",
                       .value_name = "SECONDS",
                       .help = "Limits the lookup and the connect: 3, 500ms, off. Default: 10s.",
                       .set_value = set_connect_timeout});
  config.tls.add_to(app);

  const auto make_service = [&](evco::Listener listener, evco::ServerOptions options) {
    config.tls.load_context();
    options.max_connections = compute_connection_limit();
    return evco::serve(
        std::move(listener),
        [&](evco::Stream client) { return forward_connection(config, std::move(client)); },
        std::move(options));
  };
  return examples::run_app(argc, argv, app, make_service, [&](evco::Address listen_address) {
    return validate_upstream(config, std::move(listen_address));
  });
}
