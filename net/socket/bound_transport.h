#pragma once

#include <evco/net/address/address.h>
#include <evco/runtime/base/descriptor.h>

#include <atomic>
#include <utility>

namespace evco {

namespace detail {
class BoundSocket;
}

/// The base of ListenerTransport and DatagramTransport: a non-blocking endpoint that is bound to a
/// local address. Closing its Listener or UdpSocket destroys it, which must release the address.
///
/// Thread safety: evco makes one call at a time, the destructor included, from any thread.
class BoundTransport {
 public:
  BoundTransport(const BoundTransport&) = delete;
  BoundTransport& operator=(const BoundTransport&) = delete;
  virtual ~BoundTransport() = default;

  /// Returns the address that the transport is bound to.
  const Address& get_local_address() const noexcept { return local_address_; }

  /// Makes the operations that found the transport not ready try again. A transport without a
  /// descriptor calls it whenever a connection or datagram arrives, or a send becomes possible. It
  /// only queues the retries, so the caller may hold a lock that the transport's functions take.
  ///
  /// Thread safety: any thread, until the transport's destructor returns.
  void notify_ready() noexcept;

 protected:
  /// `local_address` has the actual port. If there is a `descriptor`, evco polls it for readiness,
  /// and closing the Listener or UdpSocket closes it before the transport is destroyed.
  explicit BoundTransport(Address local_address, Descriptor descriptor = {}) noexcept
      : local_address_(std::move(local_address)), descriptor_(std::move(descriptor)) {}

  /// Returns -1 if there is none.
  int get_descriptor() const noexcept { return descriptor_.get(); }

  /// For a destructor that requires the descriptor to be closed.
  void close_descriptor() noexcept { descriptor_ = {}; }

 private:
  friend class detail::BoundSocket;

  const Address local_address_;
  Descriptor descriptor_;
  // Acquire and release publish the socket to a thread that already knows the transport.
  std::atomic<detail::BoundSocket*> socket_ = nullptr;
};

}  // namespace evco
