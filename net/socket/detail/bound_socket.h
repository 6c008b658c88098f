#pragma once

#include <evco/net/address/address.h>
#include <evco/net/socket/bound_transport.h>
#include <evco/net/socket/detail/loop_bound.h>
#include <evco/net/socket/detail/placeholder.h>
#include <evco/runtime/base/descriptor.h>
#include <evco/runtime/base/spin_lock.h>
#include <evco/runtime/io_watcher.h>

#include <memory>

namespace evco::detail {

/// The state that a Listener and a UdpSocket have in common.
///
/// Protocol:
/// 1. Waiters and the watcher belong to the owner loop (see LoopBound).
/// 2. `transport_` is called, from any thread, with `transport_lock_` held. That lock is taken
///    before `binding_lock_`.
/// 3. `close` destroys the transport on the calling thread, so the address is free when it returns,
///    and it never waits for the owner. The owner may still be polling the descriptor's number, so
///    another thread replaces the socket by a placeholder under that number, which the owner
///    closes.
class BoundSocket : public LoopBound, private IoWatcher {
 public:
  // Any thread.

  /// Enables `BoundTransport::notify_ready`, once a `shared_ptr` owns this object.
  void attach_transport() noexcept;

  const Address& get_local_address() const noexcept { return local_address_; }

  /// Returns -1 if the transport has no descriptor or is closed.
  int get_descriptor() const noexcept;

  /// Schedules `retry_waiters` on the owner.
  void notify_ready() noexcept { request_deferred(kRetry); }

  void close() noexcept;

 protected:
  /// Throws: std::system_error at the descriptor limit.
  explicit BoundSocket(std::unique_ptr<BoundTransport> transport);

  /// Owner thread only, and not after the transport has been seen closed.
  void set_interest(IoEvents events) noexcept;
  IoEvents get_interest() const noexcept { return watching(); }

  /// Called on the owner after `notify_ready` or `close`.
  virtual void retry_waiters() noexcept = 0;

  /// Called once by `close`, on its thread, with no lock held.
  virtual void discard_input() noexcept {}

  mutable SpinLock transport_lock_;
  std::unique_ptr<BoundTransport> transport_;  // Null once closed.

 private:
  static constexpr Requests kRetry = 1;
  static constexpr Requests kClosed = 2;

  void on_requests(Requests requests, bool has_loop) noexcept final;

  const Address local_address_;
  const int descriptor_number_;
  Placeholder placeholder_;
  Descriptor replaced_descriptor_;  // Published by the kClosed request.
};

}  // namespace evco::detail
