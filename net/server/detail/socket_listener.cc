#include <evco/net/address/detail/native_address.h>
#include <evco/net/server/detail/socket_listener.h>
#include <evco/net/socket/detail/socket.h>
#include <evco/net/socket/detail/socket_file.h>
#include <evco/net/stream/detail/stream_core.h>
#include <evco/runtime/base/errors.h>

#include <cerrno>
#include <format>
#include <optional>
#include <system_error>
#include <utility>

namespace evco::detail {
namespace {

class SocketListener final : public ListenerTransport {
 public:
  SocketListener(Address address, Descriptor socket, std::unique_ptr<SocketFile> file,
                 std::optional<SocketOptions> uninherited_options)
      : ListenerTransport(std::move(address), std::move(socket)),
        file_(std::move(file)),
        uninherited_options_(uninherited_options) {}
  // The file is removed only if no socket is bound to it.
  ~SocketListener() override { close_descriptor(); }

  Stream accept(std::error_code& error) override {
    NativeAddress peer;
    Descriptor socket(
        accept4(get_descriptor(), peer.get(), &peer.size, SOCK_NONBLOCK | SOCK_CLOEXEC));
    if (!socket) {
      error.assign(errno, std::system_category());
      if (error.value() == EAGAIN && get_local_address().is_ip()) uninherited_options_.reset();
      return {};
    }
    if (uninherited_options_) {
      apply_options(socket.get(), get_local_address().family(), *uninherited_options_);
    }
    Address local = is_wildcard_ ? get_socket_address(socket.get()) : get_local_address();
    return StreamCore::make_stream(std::move(socket), std::move(local), peer.to_address());
  }

  void set_backlog(int backlog) override {
    const std::string operation = std::format("listen on {}", get_local_address());
    if (listen(get_descriptor(), backlog) != 0) throw_errno(operation);
  }

 private:
  const bool is_wildcard_ = is_wildcard_address(get_local_address());
  const std::unique_ptr<SocketFile> file_;
  // A Unix connection inherits no option from the listening socket, and a TCP connection inherits
  // only those that were set before it was queued.
  std::optional<SocketOptions> uninherited_options_;
};

}  // namespace

std::unique_ptr<ListenerTransport> open_socket_listener(const Address& address,
                                                        const ListenOptions& options) {
  std::unique_ptr<SocketFile> file;  // Destroyed after the socket, if an exception is thrown.
  Descriptor socket = open_socket(NativeAddress(address).get_family(), SOCK_STREAM,
                                  std::format("listen on {}", address));
  apply_options(socket.get(), address.family(), options.socket);
  if (address.is_ip()) {
    set_socket_option(socket.get(), SOL_SOCKET, SO_REUSEADDR, 1);
    if (options.reuse_port) set_socket_option(socket.get(), SOL_SOCKET, SO_REUSEPORT, 1);
  }
  if (address.is_ip() || address.host().starts_with('@')) {
    bind_and_listen(socket.get(), address, options.backlog);
  } else {
    file = std::make_unique<SocketFile>(socket.get(), address, options.backlog);
  }
  return std::make_unique<SocketListener>(
      get_socket_address(socket.get()), std::move(socket), std::move(file),
      address.is_ip() ? std::nullopt : std::optional(options.socket));
}

std::unique_ptr<ListenerTransport> adopt_socket_listener(Descriptor socket,
                                                         const SocketOptions& options) {
  adopt_socket(socket.get(), SOCK_STREAM);
  if (get_socket_option(socket.get(), SOL_SOCKET, SO_ACCEPTCONN) == 0) {
    throw std::system_error(
        std::make_error_code(std::errc::invalid_argument),
        std::format("Listener::from_descriptor: socket ({}) is not listening", socket.get()));
  }
  Address address = get_socket_address(socket.get());
  apply_options(socket.get(), address.family(), options);
  return std::make_unique<SocketListener>(std::move(address), std::move(socket), nullptr, options);
}

}  // namespace evco::detail
