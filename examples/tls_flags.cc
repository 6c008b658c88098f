#include <evco/examples/tls_flags.h>
#include <evco/runtime/control/timeout.h>

#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>

namespace examples {

void TlsFlags::add_to(App& app) {
  const auto make_path_setter = [](std::string& file) {
    return [&file](std::string_view value) {
      // An unset shell variable must not disable TLS.
      if (value.empty()) throw std::invalid_argument("the file name must not be empty");
      file = value;
    };
  };
  app.flags.push_back({"--cert", "FILE", "Serves TLS with this PEM certificate chain.",
                       make_path_setter(options_.certificate_file)});
  app.flags.push_back({"--key", "FILE", "The PEM private key. Default: in the --cert file.",
                       make_path_setter(options_.key_file)});
}

void TlsFlags::load_context() {
  if (!options_.certificate_file.empty()) {
    context_ = evco::tls::Context::server(options_);
  } else if (!options_.key_file.empty()) {
    throw UsageError("--key requires --cert");
  }
}

evco::Task<evco::Stream> TlsFlags::accept(evco::Stream client) const {
  if (!context_) co_return std::move(client);
  // A client that has not begun its handshake is idle, and must not delay a drain.
  const auto has_input =
      co_await evco::try_with_timeout(options_.handshake_timeout, client.next_request());
  if (!has_input.value_or(false)) client.abort();
  co_return co_await evco::tls::accept(std::move(client), *context_);
}

}  // namespace examples
