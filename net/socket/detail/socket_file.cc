#include <evco/net/socket/detail/socket.h>
#include <evco/net/socket/detail/socket_file.h>
#include <evco/runtime/base/errors.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <cerrno>
#include <chrono>
#include <format>
#include <thread>

namespace evco::detail {
namespace {

bool is_same_file(const struct stat& left, const struct stat& right) noexcept {
  return left.st_dev == right.st_dev && left.st_ino == right.st_ino;
}

/// Keeps another evco process from replacing a file between this one's probe and its unlink. That
/// takes microseconds, so a lock that is held for longer belongs to another program and is ignored.
Descriptor try_lock_directory(int directory) noexcept {
  constexpr int kMaxAttempts = 10;
  Descriptor lock(openat(directory, ".", O_RDONLY | O_CLOEXEC));
  for (int attempt = 0; lock && attempt < kMaxAttempts; ++attempt) {
    if (flock(lock.get(), LOCK_EX | LOCK_NB) == 0) return lock;
    if (errno != EWOULDBLOCK) break;
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
  return {};
}

}  // namespace

SocketFile::SocketFile(int socket, const Address& address, int backlog) : path_(address.host()) {
  const std::string operation = std::format("listen on {}", address);
  const std::size_t name_index = path_.rfind('/') + 1;
  const std::string directory = name_index == 0 ? "." : path_.substr(0, name_index);
  name_ = path_.substr(name_index);
  directory_ = Descriptor(open(directory.c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC));
  if (!directory_) throw_errno(operation);

  if (fstatat(directory_.get(), name_.c_str(), &status_, AT_SYMLINK_NOFOLLOW) == 0) {
    remove_if_stale(status_);
  }
  bind_and_listen(socket, address, backlog);
  fstatat(directory_.get(), name_.c_str(), &status_, AT_SYMLINK_NOFOLLOW);
}

SocketFile::~SocketFile() { remove_if_stale(status_); }

void SocketFile::remove_if_stale(const struct stat& expected) const noexcept {
  // Opened first, because the lock is optional and must not take the last descriptor.
  const Descriptor probe(socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0));
  const Descriptor lock = try_lock_directory(directory_.get());
  struct stat status{};
  if (fstatat(directory_.get(), name_.c_str(), &status, AT_SYMLINK_NOFOLLOW) == 0 &&
      S_ISSOCK(status.st_mode) && is_same_file(status, expected) && is_stale(status, probe)) {
    unlinkat(directory_.get(), name_.c_str(), 0);
  }
}

bool SocketFile::is_stale(const struct stat& status, const Descriptor& probe) const noexcept {
  sockaddr_un address{.sun_family = AF_UNIX};
  constexpr std::size_t kMaxPathBytes = sizeof(address.sun_path) - 1;
  Descriptor file;
  if (struct stat current{}; stat(path_.c_str(), &current) == 0 && is_same_file(current, status)) {
    path_.copy(address.sun_path, kMaxPathBytes);
  } else {
    // The working directory has changed, or the file's directory was renamed.
    file = Descriptor(openat(directory_.get(), name_.c_str(), O_PATH | O_CLOEXEC));
    std::format_to_n(address.sun_path, kMaxPathBytes, "/proc/self/fd/{}", file.get());
  }
  // A datagram socket gets EPROTOTYPE from a stream socket that is bound to the file, even before
  // that listens, and adds no connection to its backlog.
  return connect(probe.get(), reinterpret_cast<const sockaddr*>(&address), sizeof(address)) != 0 &&
         errno == ECONNREFUSED;
}

}  // namespace evco::detail
