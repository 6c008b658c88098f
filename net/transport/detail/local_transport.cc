#include <evco/net/transport/detail/local_transport.h>
#include <evco/runtime/base/errors.h>
#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <format>
#include <optional>

namespace evco::detail {
namespace {

Direction get_access_direction(int flags) noexcept {
  if ((flags & O_ACCMODE) == O_RDONLY) return Direction::kInput;
  return (flags & O_ACCMODE) == O_WRONLY ? Direction::kOutput : Direction::kBoth;
}

bool is_pseudoterminal_master(int descriptor) noexcept {
  unsigned number = 0;
  return isatty(descriptor) != 0 && ioctl(descriptor, TIOCGPTN, &number) == 0;
}

std::optional<unsigned> get_terminal_device(int descriptor) noexcept {
  unsigned device = 0;
  if (ioctl(descriptor, TIOCGDEV, &device) != 0) return std::nullopt;
  return device;
}

/// Opens a new, non-blocking file description for the same pipe or terminal. Returns an empty
/// Descriptor if /proc is not mounted or the file belongs to another user.
Descriptor reopen_nonblocking(int descriptor, bool is_pipe, Direction direction) {
  int flags = O_NONBLOCK | O_NOCTTY | O_CLOEXEC;
  if (direction == Direction::kOutput) flags |= O_WRONLY;
  if (direction == Direction::kBoth) flags |= O_RDWR;
  const std::string path = std::format("/proc/thread-self/fd/{}", descriptor);
  if (is_pipe) return Descriptor(open(path.c_str(), flags));

  // Opening a master again would create another pseudoterminal.
  if (isatty(descriptor) == 0 || is_pseudoterminal_master(descriptor)) return {};
  // After `su`, only /dev/tty is accessible.
  for (const char* const candidate : {path.c_str(), "/dev/tty"}) {
    Descriptor terminal(open(candidate, flags));
    if (terminal && get_terminal_device(terminal.get()) == get_terminal_device(descriptor)) {
      return terminal;
    }
  }
  return {};
}

}  // namespace

std::unique_ptr<Transport> make_local_transport(Descriptor descriptor, Direction direction,
                                                Sharing sharing, std::string name) {
  struct stat status{};
  const int flags = fcntl(descriptor.get(), F_GETFL);
  if (flags < 0 || fstat(descriptor.get(), &status) != 0) throw_errno("open " + name);
  if (const Direction access = get_access_direction(flags);
      access != Direction::kBoth && access != direction) {
    throw std::system_error(std::make_error_code(std::errc::bad_file_descriptor),
                            std::format("{} is not open for {}", name,
                                        access == Direction::kInput ? "writing" : "reading"));
  }
  if (S_ISREG(status.st_mode) || S_ISBLK(status.st_mode)) {
    return make_file_transport(std::move(descriptor), direction, name);
  }

  const bool is_pipe = S_ISFIFO(status.st_mode);
  PipeMode mode = PipeMode::kNonblocking;
  if (S_ISSOCK(status.st_mode)) {
    mode = PipeMode::kSocket;
  } else if (sharing == Sharing::kExclusive) {
    if (fcntl(descriptor.get(), F_SETFL, flags | O_NONBLOCK) != 0) throw_errno("open " + name);
  } else if (const Descriptor reopened = reopen_nonblocking(descriptor.get(), is_pipe, direction)) {
    if (dup3(reopened.get(), descriptor.get(), O_CLOEXEC) < 0) throw_errno("open " + name);
  } else {
    mode = PipeMode::kNowait;
  }
  return make_pipe_transport(std::move(descriptor), direction, mode,
                             /*awaits_writer=*/is_pipe && sharing == Sharing::kExclusive,
                             std::move(name));
}

std::unique_ptr<Transport> try_adopt_pipe(Descriptor& descriptor) {
  const int number = descriptor.get();
  struct stat status{};
  if (fstat(number, &status) != 0 || S_ISSOCK(status.st_mode)) return nullptr;
  const bool is_pipe = S_ISFIFO(status.st_mode);
  if (!is_pipe && isatty(number) == 0) return nullptr;

  const int flags = fcntl(number, F_GETFL);
  fcntl(number, F_SETFD, FD_CLOEXEC);
  const bool is_exclusive = (flags & O_NONBLOCK) != 0 || is_pseudoterminal_master(number);
  return make_local_transport(std::move(descriptor), get_access_direction(flags),
                              is_exclusive ? Sharing::kExclusive : Sharing::kShared,
                              is_pipe ? "a pipe" : "a terminal");
}

}  // namespace evco::detail
