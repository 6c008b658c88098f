// The benchmark servers on evco, with no manual optimisation.

#include <evco/bench/common/server_main.h>
#include <evco/bench/common/work.h>
#include <evco/evco.h>
#include <evco/net/tls/tls.h>

#include <stdexcept>
#include <utility>

namespace bench {
namespace {

using evco::Stream;
using evco::Task;
using Handler = Task<> (*)(Stream);

Task<> echo(Stream client) {
  while (const auto bytes = co_await client.read_some()) co_await client.write(*bytes);
}

Task<> echo_with_timeouts(Stream client) {
  while (const auto bytes = co_await evco::with_timeout(kOperationTimeout, client.read_some())) {
    co_await evco::with_timeout(kOperationTimeout, client.write(*bytes));
  }
}

Task<> echo_lines(Stream client) {
  while (const auto line = co_await client.read_line()) co_await client.write(*line, "\n");
}

Task<> serve_work(Stream client) {
  while (co_await client.next_request()) {
    if (const auto line = co_await client.read_line())
      co_await client.write(compute_work_reply(*line));
  }
}

Handler get_handler(Mode mode) {
  switch (mode) {
    case Mode::kEcho:
      return echo;
    case Mode::kEchoDeadline:
      return echo_with_timeouts;
    case Mode::kLines:
      return echo_lines;
    case Mode::kWork:
      return serve_work;
    default:
      throw std::invalid_argument("--mode must be echo, echo-deadline, lines, udp-echo or work");
  }
}

Task<> serve_streams(const ServerFlags& flags) {
  const Handler handler = get_handler(flags.mode);
  evco::Listener listener = evco::Listener::bind({kServerHost, flags.port});
  print_listen_address(listener.local_address().port());
  const evco::ServerOptions options{.rebalance = flags.rebalance};
  if (!flags.is_tls_enabled()) return evco::serve(std::move(listener), handler, options);

  const auto context =
      evco::tls::Context::server({.certificate_file = flags.cert, .key_file = flags.key});
  const auto tls_handler = [handler, context](Stream client) -> Task<> {
    co_await handler(co_await evco::tls::accept(std::move(client), context));
  };
  return evco::serve(std::move(listener), tls_handler, options);
}

Task<> serve_udp_echo(const ServerFlags& flags) {
  if (flags.is_tls_enabled())
    throw std::invalid_argument("--cert is not supported with --mode udp-echo");
  evco::UdpSocket socket = evco::UdpSocket::bind({kServerHost, flags.port});
  print_listen_address(socket.local_address().port());
  while (true) {
    const evco::Datagram request = co_await socket.receive();
    co_await socket.reply(request, request.data);
  }
}

void serve(const ServerFlags& flags) {
  evco::Runtime runtime({.threads = flags.threads});
  runtime.block_on(flags.mode == Mode::kUdpEcho ? serve_udp_echo(flags) : serve_streams(flags));
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) { return bench::server_main(argc, argv, bench::serve); }
