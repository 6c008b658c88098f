// The network cases on Asio.

#include <evco/bench/asio/chat.h>
#include <evco/bench/asio/handlers.h>
#include <evco/bench/asio/stream_io.h>
#include <evco/bench/asio/types.h>
#include <evco/bench/common/buffers.h>
#include <evco/bench/common/server_main.h>
#include <openssl/ssl.h>

#include <asio/as_tuple.hpp>
#include <asio/basic_datagram_socket.hpp>
#include <asio/basic_socket_acceptor.hpp>
#include <asio/buffer.hpp>
#include <asio/co_spawn.hpp>
#include <asio/deferred.hpp>
#include <asio/detached.hpp>
#include <asio/io_context.hpp>
#include <asio/ip/address.hpp>
#include <asio/ip/tcp.hpp>
#include <asio/ip/udp.hpp>
#include <asio/ssl/context.hpp>
#include <asio/ssl/stream.hpp>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <stdexcept>
#include <thread>
#include <utility>
#include <vector>

namespace bench {
namespace {

using asio::ip::tcp;
using asio::ip::udp;

template <typename Handler>
Task<> run_accept_loop(Executor executor, std::uint16_t port, Handler handler) {
  asio::basic_socket_acceptor<tcp, Executor> acceptor(
      executor, tcp::endpoint(asio::ip::make_address(kServerHost), port));
  acceptor.set_option(tcp::no_delay(true));  // Accepted sockets inherit it.
  print_listen_address(acceptor.local_endpoint().port());
  while (true) {
    Socket socket = co_await acceptor.async_accept(asio::deferred);
    asio::co_spawn(executor, handler(std::move(socket)), asio::detached);
  }
}

Task<> serve_plain_connection(Mode mode, Socket socket) { co_await serve_stream(mode, &socket); }

Task<> serve_tls_connection(Mode mode, Socket socket, asio::ssl::context* context) {
  asio::ssl::stream<Socket> stream(std::move(socket), *context);
  // Asio turns this on, which frees and allocates OpenSSL's buffers for every record.
  SSL_clear_mode(stream.native_handle(), SSL_MODE_RELEASE_BUFFERS);
  co_await stream.async_handshake(asio::ssl::stream_base::server, asio::deferred);
  co_await serve_stream(mode, &stream);
  co_await stream.async_shutdown(asio::as_tuple(asio::deferred));
}

Task<> serve_plain(Executor executor, const ServerFlags& flags) {
  return run_accept_loop(executor, flags.port, [mode = flags.mode](Socket socket) {
    return serve_plain_connection(mode, std::move(socket));
  });
}

Task<> serve_tls(Executor executor, ServerFlags flags) {
  asio::ssl::context context(asio::ssl::context::tls_server);
  context.use_certificate_chain_file(flags.cert);
  context.use_private_key_file(flags.key, asio::ssl::context::pem);
  co_await run_accept_loop(executor, flags.port, [&](Socket socket) {
    return serve_tls_connection(flags.mode, std::move(socket), &context);
  });
}

template <typename SendQueue>
Task<> serve_chat(Executor executor, std::uint16_t port) {
  ChatRoom<SendQueue> room;
  co_await run_accept_loop(executor, port,
                           [&room](Socket socket) { return room.serve(std::move(socket)); });
}

Task<> serve_udp_echo(Executor executor, std::uint16_t port) {
  asio::basic_datagram_socket<udp, Executor> socket(
      executor, udp::endpoint(asio::ip::make_address(kServerHost), port));
  print_listen_address(socket.local_endpoint().port());
  ReadBuffer input;
  udp::endpoint sender;
  while (true) {
    const std::size_t count = co_await socket.async_receive_from(
        asio::buffer(input.data(), ReadBuffer::kSize), sender, asio::deferred);
    // A send on loopback never blocks, so the synchronous call avoids a handler dispatch.
    socket.send_to(asio::buffer(input.data(), count), sender);
  }
}

Task<> serve_mode(Executor executor, const ServerFlags& flags) {
  const bool is_chat = flags.mode == Mode::kChat || flags.mode == Mode::kChatBatched;
  if (!is_chat && flags.mode != Mode::kUdpEcho) {
    return flags.is_tls_enabled() ? serve_tls(executor, flags) : serve_plain(executor, flags);
  }
  if (flags.is_tls_enabled())
    throw std::invalid_argument("--cert is not supported with the chat and udp-echo modes");
  if (!is_chat) return serve_udp_echo(executor, flags.port);
  return flags.mode == Mode::kChat ? serve_chat<MessageSendQueue>(executor, flags.port)
                                   : serve_chat<BatchSendQueue>(executor, flags.port);
}

void serve(const ServerFlags& flags) {
  if (flags.rebalance)
    throw std::invalid_argument("--rebalance is not supported by the Asio server");
  if (flags.threads > 1 && flags.mode != Mode::kWork) {
    throw std::invalid_argument("--threads above 1 requires --mode work");
  }
  asio::io_context context(flags.threads == 1 ? kNoLockingHint : static_cast<int>(flags.threads));
  std::exception_ptr failure;
  asio::co_spawn(context, serve_mode(context.get_executor(), flags), [&](std::exception_ptr error) {
    failure = std::move(error);
    context.stop();
  });
  std::vector<std::jthread> threads(flags.threads - 1);
  for (std::jthread& thread : threads) thread = std::jthread([&context] { context.run(); });
  context.run();
  std::rethrow_exception(failure);  // run() returns only after a failure.
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) { return bench::server_main(argc, argv, bench::serve); }
