#include <evco/net/server/detail/server_core.h>
#include <evco/net/server/server.h>

namespace evco {

std::shared_ptr<detail::ServerCore> Server::make_core(
    Listener listener, std::unique_ptr<const detail::ErasedHandler> handler,
    ServerOptions options) {
  return std::make_shared<detail::ServerCore>(std::move(listener), std::move(handler),
                                              std::move(options));
}

Task<> Server::run() { return detail::ServerCore::run(core_); }
void Server::drain() noexcept { core_->drain(); }
void Server::abort() noexcept { core_->abort(); }
std::size_t Server::connections() const noexcept { return core_->get_connections().get_count(); }
const Address& Server::local_address() const noexcept { return core_->get_address(); }

}  // namespace evco
