#include <evco/net/process/detail/standard_descriptor.h>
#include <evco/net/process/standard_streams.h>
#include <evco/net/transport/detail/local_transport.h>
#include <fcntl.h>
#include <unistd.h>

#include <string>

namespace evco {
namespace {

Stream open_standard_stream(int number, detail::Direction direction, const std::string& name) {
  Descriptor null_device;
  if (!detail::is_standard_descriptor_open(number)) {
    null_device = Descriptor(open("/dev/null", O_RDWR | O_CLOEXEC));
    if (!null_device) throw_errno("open /dev/null as " + name);
    number = null_device.get();
  }
  Descriptor descriptor(fcntl(number, F_DUPFD_CLOEXEC, detail::kFirstOrdinaryDescriptor));
  if (!descriptor) throw_errno("open " + name);
  Stream stream = Stream::from_transport(detail::make_local_transport(
      std::move(descriptor), direction, detail::Sharing::kShared, name));
  if (direction == detail::Direction::kOutput) stream.set_write_timeout(Delay::forever());
  return stream;
}

}  // namespace

Stream open_stdin() {
  return open_standard_stream(STDIN_FILENO, detail::Direction::kInput, "standard input");
}

Stream open_stdout() {
  return open_standard_stream(STDOUT_FILENO, detail::Direction::kOutput, "standard output");
}

Stream open_stderr() {
  return open_standard_stream(STDERR_FILENO, detail::Direction::kOutput, "standard error");
}

}  // namespace evco
