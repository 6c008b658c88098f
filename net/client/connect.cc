#include <evco/net/address/detail/native_address.h>
#include <evco/net/client/connect.h>
#include <evco/net/socket/detail/socket.h>
#include <evco/net/stream/detail/stream_core.h>
#include <evco/net/transport/network.h>
#include <evco/runtime/control/sleep.h>
#include <evco/runtime/loop/io_wait.h>
#include <evco/runtime/loop/loop.h>
#include <evco/runtime/schedule.h>
#include <netinet/in.h>

#include <cerrno>
#include <format>
#include <stdexcept>
#include <string>
#include <system_error>
#include <utility>

namespace evco {
namespace {

// These two are not inlined into the coroutine, which could keep errno's address across a change
// of thread.

[[gnu::noinline]] void bind_local_address(int socket, const Address& local,
                                          const std::string& operation) {
  if (local.port() == 0) {
    // connect(2) then selects the port, which it can share between different peers.
    detail::set_socket_option(socket, IPPROTO_IP, IP_BIND_ADDRESS_NO_PORT, 1);
  } else {
    // An earlier connection from this port may be in TIME_WAIT.
    detail::set_socket_option(socket, SOL_SOCKET, SO_REUSEADDR, 1);
  }
  const detail::NativeAddress native(local);
  if (::bind(socket, native.get(), native.size) != 0) throw_errno(operation);
}

[[gnu::noinline]] int begin_connect(int socket, const Address& peer) {
  const detail::NativeAddress native(peer);
  return ::connect(socket, native.get(), native.size) == 0 ? 0 : errno;
}

/// Polls, because no readiness event signals space in the backlog of a Unix listener. Returns an
/// errno value, or 0.
Task<int> retry_unix_connect(int socket, const Address& peer) {
  constexpr std::chrono::minutes kTimeout(2);  // About that of TCP.
  constexpr std::chrono::milliseconds kRetryDelay(5);
  for (const Clock::time_point deadline = Clock::now() + kTimeout; Clock::now() < deadline;) {
    co_await sleep_for(kRetryDelay);
    if (const int error = begin_connect(socket, peer); error != EAGAIN) co_return error;
  }
  co_return ETIMEDOUT;
}

}  // namespace

Task<Stream> connect(Address address, SocketOptions options) {
  return connect_from({}, std::move(address), options);
}

Task<Stream> connect_from(Address local, Address peer, SocketOptions options) {
  co_await spend_budget();
  if (local != Address() && (!local.is_ip() || local.family() != peer.family())) {
    throw std::invalid_argument(std::format(
        "connect_from: local ({}) must be an IP address of the family of peer ({})", local, peer));
  }
  if (const auto network = get_current_network()) {
    co_return co_await network->connect(std::move(local), std::move(peer), options);
  }

  const std::string operation = local.is_ip() ? std::format("connect from {} to {}", local, peer)
                                              : "connect to " + peer.to_string();
  Descriptor socket =
      detail::open_socket(detail::NativeAddress(peer).get_family(), SOCK_STREAM, operation);
  detail::apply_options(socket.get(), peer.family(), options);
  if (local.is_ip()) bind_local_address(socket.get(), local, operation);

  int error = begin_connect(socket.get(), peer);
  if (error == EAGAIN && !peer.is_ip()) error = co_await retry_unix_connect(socket.get(), peer);
  if (error == EINPROGRESS || error == EINTR) {
    co_await wait_writable(socket.get());
    // The stream may be first used, and closed, on another loop.
    IoWatcher::detach(*Loop::current(), socket.get());
    error = detail::get_socket_option(socket.get(), SOL_SOCKET, SO_ERROR);
  }
  local = detail::get_socket_address(socket.get());
  if (error == 0 && detail::is_self_connected(socket.get(), local, peer)) {
    // A reset leaves no TIME_WAIT entry, which would keep a server from binding the port.
    const linger reset{.l_onoff = 1, .l_linger = 0};
    setsockopt(socket.get(), SOL_SOCKET, SO_LINGER, &reset, sizeof(reset));
    error = ECONNREFUSED;
  }
  if (error == ETIMEDOUT) throw TimedOut(operation);
  if (error != 0) throw std::system_error(error, std::system_category(), operation);
  co_return detail::StreamCore::make_stream(std::move(socket), std::move(local), std::move(peer));
}

}  // namespace evco
