#pragma once

#include <evco/net/address/address.h>
#include <evco/runtime/base/descriptor.h>

namespace evco::detail {

/// A reference to an eventfd that all of the process's bound sockets share. It is opened in
/// advance, so that replacing a socket needs no free descriptor, and closed with the last
/// reference.
///
/// Protocol: one atomic holds the descriptor and its reference count. There is no lock for `fork`
/// to copy while it is held.
class Placeholder {
 public:
  Placeholder() = default;
  Placeholder(const Placeholder&) = delete;
  ~Placeholder() { release(); }

  /// Throws: std::system_error that names `address`.
  void acquire(const Address& address);
  void release() noexcept;

  /// Closes the socket, and keeps its number allocated as a duplicate of the eventfd.
  void replace(const Descriptor& socket) const noexcept;

 private:
  int descriptor_ = -1;
};

}  // namespace evco::detail
