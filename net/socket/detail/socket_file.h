#pragma once

#include <evco/net/address/address.h>
#include <evco/runtime/base/descriptor.h>
#include <sys/stat.h>

#include <string>

namespace evco::detail {

/// The file of a listening Unix socket. Destroy it after the socket is closed: it removes the file
/// unless that has been replaced, or a duplicate of the socket is still bound to it.
class SocketFile {
 public:
  /// Binds `socket` and listens, replacing a stale socket file.
  ///
  /// Throws: std::system_error(EADDRINUSE) if the file is in use or is not a socket.
  SocketFile(int socket, const Address& address, int backlog);
  SocketFile(const SocketFile&) = delete;
  ~SocketFile();

 private:
  void remove_if_stale(const struct stat& expected) const noexcept;
  bool is_stale(const struct stat& status, const Descriptor& probe) const noexcept;

  std::string path_;
  std::string name_;
  Descriptor directory_;  // Held open, in case the working directory changes.
  struct stat status_{};
};

}  // namespace evco::detail
