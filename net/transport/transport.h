#pragma once

#include <evco/net/socket/socket_options.h>
#include <sys/uio.h>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <system_error>
#include <utility>

namespace evco {

/// The result of one call on a Transport. It must report progress, or set one of the other fields.
struct IoResult {
  /// The number of bytes transferred. It may be positive along with any other field.
  std::size_t bytes = 0;
  /// The next call in this direction would make no progress, so the stream waits for readiness.
  bool would_block = false;
  /// The input has ended cleanly.
  bool eof = false;
  /// With `would_block` from an output function: it waits for readability, not writability.
  bool needs_read = false;
  /// This direction has failed permanently.
  std::error_code error{};
};

/// Tells a stream that its transport may have become readable or writable. The stream then retries
/// on its loop, never inside the call. A spurious call is harmless, and so is a call on an empty
/// callback or after the stream is gone. It does not allocate.
///
/// Thread safety: callable on any thread.
class ReadyCallback {
 public:
  /// The function to call, which receives the target.
  using Function = void (*)(void* target) noexcept;

  ReadyCallback() = default;
  /// Calls `function(target)` for as long as `target` exists.
  ReadyCallback(std::weak_ptr<void> target, Function function) noexcept
      : target_(std::move(target)), function_(function) {}

  /// Calls the function, unless the target has been destroyed.
  void operator()() const noexcept {
    if (const std::shared_ptr<void> target = target_.lock()) function_(target.get());
  }

 private:
  std::weak_ptr<void> target_;
  Function function_ = nullptr;
};

/// The non-blocking byte channel under a Stream: a socket, a pipe, memory, or a layer such as TLS
/// on another transport. `Stream::from_transport` adds buffering, framing, timeouts, cancellation
/// and closing. Destroying a transport closes it.
///
/// After a result with `would_block`, the stream waits until `get_descriptor()` is ready or the
/// ready callback is called. `receive` waits only for input, so a layer that must send in order to
/// receive holds that output and counts it in `get_pending_output_size()`.
///
/// Thread safety: the stream makes one call at a time, on the loop that currently owns it, or on
/// any thread if none does. Only `get_descriptor` and `set_options` may run concurrently with other
/// calls, and those two must not call the ready callback.
class Transport {
 public:
  Transport() = default;
  Transport(const Transport&) = delete;
  Transport& operator=(const Transport&) = delete;
  virtual ~Transport() = default;

  /// Copies available input to the start of `buffer`, which is not empty.
  virtual IoResult receive(std::span<char> buffer) noexcept = 0;

  /// Sends pending output, and then accepts a prefix of `parts`, which may be empty. `bytes` counts
  /// only those of `parts`.
  virtual IoResult send(std::span<const iovec> parts) noexcept = 0;

  /// Tells the peer that the output is complete. It is called again after `would_block`.
  virtual IoResult shutdown_write() noexcept = 0;

  /// Called just before destruction if the stream has failed: makes the peer see an error instead
  /// of a clean end, where the protocol can.
  virtual void abort() noexcept = 0;

  /// Returns the descriptor that the loop polls for readiness, or -1. It must not change.
  virtual int get_descriptor() const noexcept { return -1; }

  /// Called once, before any I/O. Without a descriptor, the transport must call `callback` whenever
  /// a call that reported `would_block` can make progress.
  virtual void set_ready_callback(const ReadyCallback& /*callback*/) noexcept {}

  /// Sends up to `count` bytes of `file` without copying them, or returns nullopt if unsupported.
  /// `eof` reports the end of the file. A `count` of 0 only tests for support.
  virtual std::optional<IoResult> send_file(int /*file*/, std::uint64_t /*offset*/,
                                            std::size_t /*count*/) noexcept {
    return std::nullopt;
  }

  /// Reports, without consuming input, whether the peer has ended its output (`eof`), the
  /// connection has failed (`error`), or neither (`would_block`). The default polls the descriptor.
  /// Without one, override it and call the ready callback when the result may have changed.
  virtual IoResult poll_disconnect() noexcept;

  /// Returns whether input has arrived that `receive` has not returned. The default asks the
  /// descriptor.
  virtual bool has_unread_input() const noexcept;

  /// Returns the bytes that only a further `send` passes on. `Stream::flush` waits for zero.
  virtual std::size_t get_pending_output_size() const noexcept { return 0; }

  /// Returns the bytes that leave with no further call, as a socket's send queue does. The write
  /// timeout counts a decrease as progress.
  virtual std::size_t get_queued_output_size() const noexcept { return 0; }

  /// Returns the queued bytes that `abort` or destruction could still lose. A closing stream waits
  /// for zero, up to its write timeout.
  virtual std::size_t get_unacknowledged_output_size() const noexcept { return 0; }

  /// Implements `Stream::set_options`.
  virtual void set_options(const SocketOptions& /*options*/) {}

  /// Returns what error messages show in place of the peer's address, such as "standard input".
  /// Called once, by `Stream::from_transport`.
  virtual std::string get_name() const { return {}; }

  /// Returns text to append to the message of the last error.
  virtual std::string get_error_details() const { return {}; }
};

/// Returns the sum of the sizes of `parts`.
inline std::size_t get_total_size(std::span<const iovec> parts) noexcept {
  std::size_t size = 0;
  for (const iovec& part : parts) size += part.iov_len;
  return size;
}

}  // namespace evco
