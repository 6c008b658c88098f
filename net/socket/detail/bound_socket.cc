#include <evco/net/socket/detail/bound_socket.h>

#include <mutex>
#include <utility>

namespace evco {

void BoundTransport::notify_ready() noexcept {
  if (auto* const socket = socket_.load(std::memory_order_acquire)) socket->notify_ready();
}

namespace detail {

BoundSocket::BoundSocket(std::unique_ptr<BoundTransport> transport)
    : transport_(std::move(transport)),
      local_address_(transport_->get_local_address()),
      descriptor_number_(transport_->get_descriptor()) {
  if (descriptor_number_ >= 0) placeholder_.acquire(local_address_);
}

void BoundSocket::attach_transport() noexcept {
  transport_->socket_.store(this, std::memory_order_release);
}

int BoundSocket::get_descriptor() const noexcept {
  const std::lock_guard guard(transport_lock_);
  return transport_ ? descriptor_number_ : -1;
}

void BoundSocket::close() noexcept {
  std::unique_lock lock(transport_lock_);
  std::unique_ptr<BoundTransport> transport = std::move(transport_);
  lock.unlock();
  if (!transport) return;

  // A loop that becomes the owner from here on finds no transport, and so starts no watch.
  if (Descriptor descriptor = std::move(transport->descriptor_)) {
    if (is_owned_by(Loop::current())) {
      // A duplicate of the descriptor would keep it in the epoll set.
      unwatch();
      IoWatcher::detach(get_owner_loop(), descriptor_number_);
    } else if (get_running_owner()) {
      placeholder_.replace(descriptor);
      replaced_descriptor_ = std::move(descriptor);
    }
  }
  placeholder_.release();
  transport.reset();
  discard_input();
  request(kClosed);
}

void BoundSocket::set_interest(IoEvents events) noexcept {
  if (descriptor_number_ >= 0) watch(get_owner_loop(), descriptor_number_, events);
}

void BoundSocket::on_requests(Requests requests, bool has_loop) noexcept {
  if (has_loop && requests != 0) retry_waiters();
  if ((requests & kClosed) == 0) return;
  if (has_loop) {
    unwatch();
    // The loop may have registered the placeholder, which other sockets keep open.
    IoWatcher::detach(get_owner_loop(), replaced_descriptor_.get());
  }
  replaced_descriptor_ = {};
}

}  // namespace detail
}  // namespace evco
