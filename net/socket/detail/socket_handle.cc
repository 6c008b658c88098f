#include <evco/net/socket/detail/socket_handle.h>

#include <format>
#include <stdexcept>
#include <utility>

namespace evco::detail {

SocketHandle::SocketHandle(std::shared_ptr<BoundSocket> socket) noexcept
    : socket_(std::move(socket)) {
  socket_->attach_transport();
}

void SocketHandle::close() noexcept {
  if (socket_) socket_->close();
}

void SocketHandle::throw_moved_from(const char* function) {
  throw std::logic_error(std::format("{}: the object was moved from", function));
}

}  // namespace evco::detail
