#include <evco/net/server/detail/listener_core.h>
#include <evco/net/server/detail/socket_listener.h>
#include <evco/net/server/listener.h>

#include <system_error>
#include <utility>

namespace evco {
namespace {

detail::ListenerCore& get_listener_core(const detail::SocketHandle& handle, const char* function) {
  return static_cast<detail::ListenerCore&>(*handle.get_socket(function));
}

}  // namespace

Listener::Listener(std::unique_ptr<ListenerTransport> transport)
    : handle_(std::make_shared<detail::ListenerCore>(std::move(transport))) {}

Listener Listener::bind(const Address& address, const ListenOptions& options) {
  if (const auto network = get_current_network())
    return Listener(network->listen(address, options));
  return Listener(detail::open_socket_listener(address, options));
}

Listener Listener::from_descriptor(Descriptor socket, const SocketOptions& options) {
  return Listener(detail::adopt_socket_listener(std::move(socket), options));
}

std::optional<Stream> Listener::try_accept() {
  detail::ListenerCore& core = get_listener_core(handle_, "Listener::try_accept");
  detail::StreamList accepted;
  std::error_code error;
  do {
    error = core.try_accept(accepted);
    if (!error) return std::move(accepted.front());
  } while (detail::is_transient_accept_error(error));
  return std::nullopt;
}

void Listener::set_backlog(int backlog) {
  get_listener_core(handle_, "Listener::set_backlog").set_backlog(backlog);
}

const Address& Listener::local_address() const {
  return handle_.get_socket("Listener::local_address")->get_local_address();
}

int Listener::native_handle() const {
  return handle_.get_socket("Listener::native_handle")->get_descriptor();
}

}  // namespace evco
