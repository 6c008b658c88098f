#pragma once

// Transports for descriptors other than network connections: pipes, terminals, devices and files.

#include <evco/net/transport/transport.h>
#include <evco/runtime/base/descriptor.h>

#include <cstdint>
#include <memory>
#include <string>
#include <utility>

namespace evco::detail {

/// An output transport reads as empty, and an input transport fails writes with EBADF.
enum class Direction : std::uint8_t { kInput, kOutput, kBoth };

/// Whether other processes may use the same open file description, and so depend on its flags.
enum class Sharing : std::uint8_t { kExclusive, kShared };

/// Returns the transport that suits the type of `descriptor`. A regular file needs one direction.
///
/// Throws: std::system_error if the descriptor is not open for `direction`.
std::unique_ptr<Transport> make_local_transport(Descriptor descriptor, Direction direction,
                                                Sharing sharing, std::string name);

/// Takes over `descriptor` if it is a pipe or a terminal. Otherwise returns null.
std::unique_ptr<Transport> try_adopt_pipe(Descriptor& descriptor);

/// How a pipe transport avoids blocking.
enum class PipeMode : std::uint8_t {
  kNonblocking,  ///< The descriptor has O_NONBLOCK.
  kSocket,       ///< Each call passes MSG_DONTWAIT.
  kNowait,       ///< Each call passes RWF_NOWAIT. Changes to kPolled if that is unsupported.
  kPolled,       ///< Each call follows a poll, and writes no more than readiness guarantees.
};

/// For a descriptor that the loop can poll. With `awaits_writer`, a FIFO that has not had a writer
/// yet is not at its end.
std::unique_ptr<Transport> make_pipe_transport(Descriptor descriptor, Direction direction,
                                               PipeMode mode, bool awaits_writer, std::string name);

/// For a regular file or block device, from the descriptor's position.
std::unique_ptr<Transport> make_file_transport(Descriptor file, Direction direction,
                                               const std::string& name);

/// The behavior that pipe and file transports share.
class LocalTransport : public Transport {
 public:
  IoResult receive(std::span<char> buffer) noexcept final {
    if (direction_ == Direction::kOutput) return {.eof = true};
    // A closing stream ends its output and then discards the input that is ready, to avoid a TCP
    // reset. Here that input belongs to the descriptor's next reader, such as the shell. So none is
    // ready for one call, and a stream that is not closing retries.
    if (std::exchange(defers_next_receive_, false)) {
      ready_callback_();
      return {.would_block = true};
    }
    return read_input(buffer);
  }

  IoResult send(std::span<const iovec> parts) noexcept final {
    if (direction_ != Direction::kInput) return write_output(parts);
    if (get_total_size(parts) == 0) return {};
    return {.error = std::make_error_code(std::errc::bad_file_descriptor)};
  }

  IoResult shutdown_write() noexcept final {
    defers_next_receive_ = true;
    return direction_ == Direction::kOutput ? end_output() : IoResult{};
  }

  void abort() noexcept final {}
  void set_ready_callback(const ReadyCallback& callback) noexcept final {
    ready_callback_ = callback;
  }
  std::string get_name() const final { return name_; }

 protected:
  LocalTransport(Direction direction, std::string name) noexcept
      : direction_(direction), name_(std::move(name)) {}

  const ReadyCallback& get_ready_callback() const noexcept { return ready_callback_; }

 private:
  virtual IoResult read_input(std::span<char> buffer) noexcept = 0;
  virtual IoResult write_output(std::span<const iovec> parts) noexcept = 0;
  virtual IoResult end_output() noexcept = 0;

  Direction direction_;
  bool defers_next_receive_ = false;
  std::string name_;
  ReadyCallback ready_callback_;
};

}  // namespace evco::detail
