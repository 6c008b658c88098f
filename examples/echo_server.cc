#include <evco/evco.h>
#include <evco/examples/app.h>
#include <evco/examples/tls_flags.h>

#include <utility>

int main(int argc, char** argv) {
  examples::App app{.description = "Echoes the bytes that it receives.", .default_port = 7000};
  examples::TlsFlags tls;
  tls.add_to(app);

  const auto echo = [&tls](evco::Stream client) -> evco::Task<> {
    client = co_await tls.accept(std::move(client));
    // Between requests, the server may drain or move the connection to a less utilized loop.
    while (co_await client.next_request()) {
      if (const auto bytes = co_await client.read_some()) co_await client.write(*bytes);
    }
  };

  const auto make_service = [&](evco::Listener listener, evco::ServerOptions options) {
    tls.load_context();
    options.rebalance = true;
    return evco::serve(std::move(listener), echo, std::move(options));
  };
  return examples::run_app(argc, argv, app, make_service);
}
